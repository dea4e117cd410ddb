"""Small models, raw protobuf fields, and the command, for the tests of files."""

import functools
import re
import resource
import shutil
import subprocess

import onnx
from oracle import parse

COMMAND = shutil.which("slicewise")


def simple():
    return parse("g (float[n, 4] x) => (float[?, ?] y) { t = Concat <axis = 0> (x, x)  y = Relu (t) }")


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(tag, *parts):
    """A length-delimited field, for what onnx's own classes refuse to build."""
    payload = b"".join(part.encode() if isinstance(part, str) else as_bytes(part) for part in parts)
    return varint(tag << 3 | 2) + varint(len(payload)) + payload


def as_bytes(message):
    return message if isinstance(message, bytes) else message.SerializeToString()


def write(path, model):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(model))
    return path


def shapes(graph):
    """The stored dims by tensor, with None for a dim or a shape that is not stated."""
    graph = graph.graph if isinstance(graph, onnx.ModelProto) else graph
    tensors = {value.name: value.type.tensor_type for value in (*graph.input, *graph.value_info, *graph.output)}
    return {
        name: [dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None for dim in tensor.shape.dim]
        if tensor.HasField("shape")
        else None
        for name, tensor in tensors.items()
    }


def run(*arguments, file_size=None, **options):
    """Runs the command in 1 GB of address space. The limit on processor time only turns a hang into a failure."""
    assert COMMAND, "the slicewise command is not on PATH"

    def limit():
        for kind, most in (resource.RLIMIT_AS, 10**9), (resource.RLIMIT_CPU, 60), (resource.RLIMIT_FSIZE, file_size):
            if most is not None:
                resource.setrlimit(kind, (most, most))

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([COMMAND, *map(str, arguments)], preexec_fn=limit, check=False, **options)


@functools.cache
def rewrite_names():
    return re.search("Rewrites: (.*)", run("simplify", "--help").stdout.decode())[1].split(", ")


def assert_refused(result, status, *words):
    message = result.stderr.decode()
    assert result.returncode == status, message
    assert message.startswith("slicewise: ") and message.count("\n") == 1
    assert all(word in message for word in words), message
    assert not result.stdout
