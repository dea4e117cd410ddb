"""Each bad file gets one clear line and leaves no output; each extravagant one ends within bounded memory."""

import gzip
import os
import pickle

import onnx
import pytest
import slicewise
from files import as_bytes, assert_refused, field, run, shapes, simple, write
from onnx import TensorProto, helper
from oracle import parse


def graph(nodes, functions="", inputs="float[n, 4] x"):
    return parse(f"g ({inputs}) => (y) {{ {nodes} }} {functions}")


def with_tensor(**fields):
    model = simple()
    model.graph.initializer.add(**{"name": "w", "data_type": TensorProto.FLOAT, **fields})
    return model


def with_input(dims):
    model = graph("y = Relu (x)")
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", TensorProto.FLOAT, dims))
    return model


def with_graph(*fields):
    """A model whose graph has these raw fields too."""
    model = simple()
    own = model.graph.SerializeToString()
    model.ClearField("graph")
    return as_bytes(model) + field(7, own, *fields)


def nested_graphs(depth):
    node = b""
    for _ in range(depth):
        node = field(1, field(4, "If"), field(5, field(1, "then_branch"), field(6, node)))
    return with_graph(node)


def nested_type(depth):
    nested = b""
    for _ in range(depth):
        nested = field(4, field(1, nested))
    return with_graph(field(11, field(1, "deep"), field(2, nested)))


def doubling_calls(depth, leaf="q = Relu (p)"):
    calls = (f"f{i + 1} (p) => (q) {{ m = local.f{i} (p)  q = local.f{i} (m) }}" for i in range(depth))
    return graph(f"y = local.f{depth} (x)", f"f0 (p) => (q) {{ {leaf} }}" + "".join(calls))


def long_chain(model, length):
    model.graph.node.extend(helper.make_node("Relu", ["x"], [f"t{i}"]) for i in range(length))
    return model


def with_assumptions(text):
    return as_bytes(simple()) + field(14, field(1, "slicewise.assumptions"), field(2, text))


# Exit status, what the message says, and how to make the file.
BAD = [
    (2, "is empty", lambda: b""),
    (2, "not an ONNX model", lambda: b"Some notes.\n"),
    (2, "not an ONNX model", lambda: bytes(1000)),
    (2, "Git LFS pointer", lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"),
    (2, "PyTorch", lambda: b"PK\x03\x04\x00\x00\x08\x08archive/data.pkl"),
    (2, "pickle", lambda: pickle.dumps({"weight": 1}, 2)),
    (2, "tflite", lambda: b"\x1c\0\0\0TFL3" + bytes(32)),
    (2, "safetensors", lambda: (2).to_bytes(8, "little") + b"{}"),
    (2, "gzip", lambda: gzip.compress(as_bytes(simple()), mtime=0)),
    (2, "web page", lambda: b"<!DOCTYPE html>"),
    (2, "text form", lambda: str(simple()).encode()),
    (2, "truncated", lambda: as_bytes(simple())[:40]),
    (2, "truncated", lambda: b"\x08\x08\x3a\x80\x80\x80\x80\x10"),
    (1, "cycle", lambda: graph("t = Add (x, y)  y = Relu (t)")),
    (1, "cycle", lambda: graph("y = If (x) <then_branch = a () => (y) {}, else_branch = b () => (x) {}>")),
    (1, "'y' is defined twice", lambda: graph("y = Relu (x)  y = Neg (x)")),
    (1, "'x' is defined twice", lambda: graph("x = Relu (x)  y = Neg (x)")),
    (1, "'z', which is never defined", lambda: graph("y = Relu (z)")),
    (1, "output 'y' is never defined", lambda: graph("t = Relu (x)")),
    (1, "names no operator", lambda: with_graph(field(1))),
    (1, "has 1 input, but needs 2", lambda: graph("y = Add (x)")),
    (1, "has 2 inputs, but takes 1", lambda: graph("y = Relu (x, x)")),
    (1, "has 2 outputs, but gives 1", lambda: graph("y, z = Relu (x)")),
    (1, "'axis' has the wrong type", lambda: graph("y = Concat <axis = 0.5> (x, x)")),
    (1, "'axis' is missing", lambda: graph("y = Concat (x, x)")),
    (1, "holds 7 bytes", lambda: with_tensor(dims=[2], raw_data=bytes(7))),
    (1, "holds 4 bytes", lambda: with_tensor(dims=[2], float_data=[1])),
    (1, "holds 0 bytes", lambda: with_tensor(dims=[2**62, 2**62, 4])),
    (1, "holds 1 string", lambda: with_tensor(dims=[2], data_type=TensorProto.STRING, string_data=[b""])),
    (1, "negative dim", lambda: with_tensor(dims=[-1])),
    (1, "no element type", lambda: with_tensor(data_type=0)),
    (1, "names no file", lambda: with_tensor(data_location=TensorProto.EXTERNAL)),
    (1, "calls itself", lambda: graph("y = local.f (x)", "f (p) => (q) { q = local.f (p) }")),
    (1, "calls itself", lambda: doubling_calls(2, "q = local.f2 (p)")),
    (2, "expand to more than", lambda: doubling_calls(40)),
    (2, "expand to more than", lambda: doubling_calls(15, "q" + ', ""' * 50_000 + " = local.Other (p)")),
    (2, "nest more than 100", lambda: doubling_calls(200)),
    (2, "nest more than 100", lambda: nested_graphs(3000)),
    (2, "nests more than 32", lambda: nested_type(3000)),
    (2, "more than 64 dims", lambda: with_input([1] * 65)),
    (2, "more than 64 dims", lambda: with_tensor(dims=[0] * 65)),
    (2, "more than 64 dims", lambda: graph('y = Reshape (x, "[-1] + [1] * 64")')),
    (2, "a node has more than", lambda: with_graph(field(1, field(4, "Other"), field(5) * 10**6))),
    (2, "domains", lambda: as_bytes(simple()) + b"".join(field(8, field(1, str(i))) for i in range(1000))),
    (2, "more than 1024 bytes", lambda: with_input(["n" * 2000])),
    (2, "MiB to write", lambda: long_chain(with_input(["n" * 1000] * 64), 20_000)),
    (2, "too many", lambda: with_assumptions("\n".join(f"n != {2 * i + 1}" for i in range(5000)))),
]


@pytest.mark.parametrize(("status", "message", "make"), BAD, ids=[row[1] for row in BAD])
def test_refusal(tmp_path, status, message, make):
    write(tmp_path / "model.onnx", make())
    assert_refused(run("infer", "model.onnx", "-o", "out.onnx", cwd=tmp_path), status, message)
    assert os.listdir(tmp_path) == ["model.onnx"]


def test_truncation_at_every_byte():
    model = graph('t = Add (x, "[1.0]")  y = If (x) <then_branch = a () => (t) {}, else_branch = b () => (x) {}>')
    # A cut between the fields that follow the first import leaves a whole model, so there are none.
    del model.opset_import[1:]
    whole = as_bytes(model)
    slicewise.infer(whole)
    for length in range(1, len(whole)):
        with pytest.raises(slicewise.InputError, match="truncated"):
            slicewise.infer(whole[:length])


def nested_loops(depth):
    """Each loop's state grows, so each tries its body more than once."""
    nodes = field(1, helper.make_node("Concat", [f"s{depth}", "x"], [f"y{depth}"], axis=0))
    for i in reversed(range(depth)):
        inputs = (field(11, field(1, name)) for name in (f"i{i}", f"c{i}", f"s{i + 1}"))
        body = field(6, nodes, *inputs, field(12, field(1, f"c{i}")), field(12, field(1, f"y{i + 1}")))
        loop = helper.make_node("Loop", ["trips", "", f"s{i}" if i else "x"], [f"y{i}"])
        nodes = field(1, loop, field(5, field(1, "body"), body))
    return with_graph(nodes, field(11, helper.make_tensor_value_info("trips", TensorProto.INT64, [])))


EXTRAVAGANT = {
    "nested loops": lambda: nested_loops(99),
    "a symbol for each call": lambda: doubling_calls(17, "q = NonZero (p)"),
    "wide splits": lambda: doubling_calls(
        11, f"q, {', '.join(f'o{i}' for i in range(400))} = Split <num_outputs = 401> (p)"
    ),
    "much metadata": lambda: as_bytes(simple()) + field(14, field(1, "key")) * 1_000_000,
}


@pytest.mark.parametrize("name", EXTRAVAGANT)
def test_work_is_bounded(tmp_path, name):
    result = run("infer", write(tmp_path / "model.onnx", EXTRAVAGANT[name]()), "-o", tmp_path / "out.onnx")
    assert result.returncode == 0, result.stderr


def test_a_size_past_int64_is_not_wrapped():
    model = graph('t = ConstantOfShape ("[2**40, 2**40]")  y = Flatten <axis = 0> (t)')
    found = shapes(onnx.load_from_string(slicewise.infer(as_bytes(model))))
    assert found["t"] == [2**40, 2**40]
    assert found["y"] == [1, "flatten_0"]
