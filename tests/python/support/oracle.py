"""Judges the shapes that slicewise claims by running the model in onnxruntime."""

import collections
import functools
import os
import pickle
import random
import re
import signal
import traceback
import zlib

import numpy as np
import onnx
import onnxruntime
import pytest
import slicewise
from onnx import TensorProto, helper, numpy_helper

IR_VERSION = 10
MEMORY_LIMIT = 64 << 20
ANY_VALUES = "any values"
SIZES = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 17)
SENTINELS = {"MAX": 2**63 - 1, "MIN": -(2**63), "MAX32": 2**31 - 1, "MIN32": -(2**31)}
LITERAL_NAMES = {
    **SENTINELS,
    **{name: getattr(np, name) for name in ("int8", "uint8", "int16", "int32", "int64", "float32")},
    "int4": helper.tensor_dtype_to_np_dtype(TensorProto.INT4).type,
    "ones": lambda *shape: np.ones(shape),
    # The first argument tells apart weights of one shape.
    "noise": lambda seed, *shape: np.random.default_rng(seed).uniform(-1, 1, shape),
    "np": np,
}


# Building models


def subgraphs(node):
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def consumed(nodes):
    """Every name that the nodes read, in their subgraphs too, in order and once."""
    names = []
    for node in nodes:
        names += node.input
        for graph in subgraphs(node):
            names += consumed(graph.node)
    return list(dict.fromkeys(filter(None, names)))


def produced(nodes):
    return [name for node in nodes for name in node.output if name]


def unconsumed(nodes):
    read = set(consumed(nodes))
    return [name for name in produced(nodes) if name not in read]


def untyped(names):
    return [onnx.ValueInfoProto(name=name) for name in names]


def as_array(value):
    """Like np.asarray, but with ONNX's usual float."""
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == np.float64 else array


def parse(text, opset=21):
    """Builds a model from ONNX's text syntax, with two shorthands.

    An empty output list stands for the unconsumed tensors. A quoted operand that is a Python value, such as "[1, -1]",
    "0.5" or "uint8(ones(4, 3))", is an initializer with that value.
    """
    imports = f'"": {opset}, "com.microsoft": 1, "ai.onnx.ml": {3 if opset < 21 else 5}, "local": 1'
    model = onnx.parser.parse_model(f"<ir_version: {IR_VERSION}, opset_import: [{imports}]> {text}")
    graph = model.graph
    for name in consumed(graph.node):
        if not name.isidentifier() or name in ("True", "False"):
            graph.initializer.append(numpy_helper.from_array(as_array(eval(name, dict(LITERAL_NAMES))), name))
    if not graph.output:
        graph.output.extend(untyped(unconsumed(graph.node)))
    for function in model.functions:
        function.domain = "local"
        function.opset_import.extend(model.opset_import)
    return model


def table(text):
    """Turns rows of `name [@opset] [inexact | unranked] (inputs) { nodes } [functions]` into pytest parameters.

    A row goes on over indented lines. The parameters are the model and the options for check_shapes.
    """
    rows = []
    for row in re.split(r"\n(?=\w)", re.sub(r"(?m)^ *#.*\n", "", text).strip()):
        header = r"(\w+)(?: @(\d+))?(?: (inexact|unranked))?\s+(\(.*?\))\s+(\{.*)"
        name, opset, leeway, inputs, body = re.fullmatch(header, row, re.DOTALL).groups()
        model = parse(f"{name} {inputs} => () {body}", *([int(opset)] if opset else []))
        rows.append(pytest.param(model, {"exact": not leeway, "ranked": leeway != "unranked"}, id=name))
    return rows


# Making inputs


def input_symbols(model):
    dims = [dim for value in model.graph.input for dim in tensor_type(value.type).shape.dim]
    return list(dict.fromkeys(dim.dim_param for dim in dims if dim.dim_param))


def tensor_type(value_type):
    """The type of the tensors inside any sequences and optionals."""
    kind = value_type.WhichOneof("value")
    if kind in ("sequence_type", "optional_type"):
        return tensor_type(getattr(value_type, kind).elem_type)
    return value_type.tensor_type


def any_values(dtype, shape, generator):
    """Zeros and repeats, and beside them quarters up to 8, or integers at the edges of every width."""
    if dtype.kind == "f":
        return np.where(
            generator.random(shape) < 0.5, generator.integers(-1, 3, shape), generator.integers(-32, 33, shape) / 4
        ).astype(dtype)
    edges = [
        sign * 2**bits + step for bits in (0, 7, 8, 15, 24, 31, 32, 53, 63) for sign in (1, -1) for step in (-1, 0, 1)
    ]
    limits = np.iinfo(dtype)
    fitting = np.array([limits.max, *(edge for edge in edges if limits.min <= edge <= limits.max)], dtype)
    return np.array(generator.choice(fitting, shape), dtype)


def feed(value, sizes, seed=0):
    """Few distinct small values, so that they are valid indices, unless the input's doc string is ANY_VALUES."""
    tensor = tensor_type(value.type)
    shape = [sizes[dim.dim_param] if dim.dim_param else dim.dim_value for dim in tensor.shape.dim]
    generator = np.random.default_rng([seed, zlib.crc32(value.name.encode())])
    if value.type.HasField("map_type"):
        return {1: 0.5, 2: 1.5}
    if tensor.elem_type == TensorProto.STRING:
        array = np.array(generator.choice(["a", "b", "a b c"], shape), object)
    elif value.doc_string == ANY_VALUES:
        array = any_values(helper.tensor_dtype_to_np_dtype(tensor.elem_type), shape, generator)
    else:
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        array = np.array(generator.integers(-1 if dtype.kind == "f" else 0, 3, shape), dtype)
    return [array] * (1 + seed % 3) if value.type.HasField("sequence_type") else array


def feeds(model, sizes, seed=0):
    inputs = tuple(value.SerializeToString() for value in model.graph.input)
    return dict(remembered_feeds(inputs, tuple(sizes.items()), seed))


@functools.lru_cache(maxsize=256)
def remembered_feeds(inputs, sizes, seed):
    return {value.name: feed(value, dict(sizes), seed) for value in map(onnx.ValueInfoProto.FromString, inputs)}


def default_points(symbols):
    """All sizes equal, each symbol in turn at 0 and at 1, and a random mix."""
    generator = random.Random(0)
    points = [dict.fromkeys(symbols, size) for size in SIZES]
    points += [{**dict.fromkeys(symbols, 6), symbol: size} for symbol in symbols for size in (0, 1)]
    return points + [{symbol: generator.choice(SIZES) for symbol in symbols} for _ in range(30)]


# Running


@functools.cache
def start_onnxruntime():
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(4)
    # A bounded arena turns a size that explodes into an ordinary error.
    arena = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = onnxruntime.OrtMemoryInfo("Cpu", arena, 0, onnxruntime.OrtMemType.DEFAULT)
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({"max_mem": MEMORY_LIMIT}))
    # The first session registers every kernel: pay for that once, and not in each forked child.
    load(parse("first (float x) => (y) { y = Identity(x) }"))


def load(model, expose=True, arena=True, optimize=False):
    """A session. With `expose`, its outputs are all the top-level tensors."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    outputs = {value.name for value in model.graph.output}
    exposed.graph.output.extend(untyped(name for name in produced(model.graph.node) if expose and name not in outputs))
    options = onnxruntime.SessionOptions()
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_reuse = options.enable_mem_pattern = False
    options.enable_cpu_mem_arena = arena
    options.add_session_config_entry("session.use_env_allocators", str(int(arena)))
    return onnxruntime.InferenceSession(
        exposed.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
    )


def run(session, inputs):
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def observe(model, feeds):
    """The value of every top-level tensor, by name. Runs in this process: see observe_each."""
    start_onnxruntime()
    return run(load(model), feeds)


class Failed(Exception):
    """Stands for the result of an isolated call that raised, crashed or hung."""


def isolated(function, items, seconds=5):
    """Yields function(item), or a Failed, for each item, from a child process that is replaced when it dies."""
    start_onnxruntime()
    pending = collections.deque(items)
    while pending:
        reader, writer = os.pipe()
        child = os.fork()
        if child == 0:
            os.close(reader)
            serve(function, pending, writer, seconds)
        os.close(writer)
        try:
            with open(reader, "rb") as pipe:
                while pending:
                    result = pickle.load(pipe)
                    pending.popleft()
                    yield result
        except (EOFError, pickle.UnpicklingError):
            pass
        finally:
            status = os.waitpid(child, 0)[1]
        if pending:
            pending.popleft()
            yield Failed(f"the process died with status {os.waitstatus_to_exitcode(status)}")


def in_this_process(function, items):
    """Like isolated and much quicker, for a caller that can outlive a crash."""
    for item in items:
        try:
            yield function(item)
        except Exception as error:
            yield Failed(str(error))


# How calls that may crash onnxruntime are made.
guarded = isolated


def serve(function, items, descriptor, seconds):
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        # Die without the traceback that pytest's fault handler would print.
        for fatal in (signal.SIGSEGV, signal.SIGFPE, signal.SIGABRT, signal.SIGBUS, signal.SIGALRM):
            signal.signal(fatal, signal.SIG_DFL)
        with open(descriptor, "wb") as pipe:
            for item in items:
                signal.alarm(seconds)
                try:
                    result = function(item)
                except Exception:
                    result = Failed(traceback.format_exc(limit=-1))
                signal.alarm(0)
                pickle.dump(result, pipe)
                pipe.flush()
    finally:
        os._exit(0)


def observe_each(model, points):
    """Like observe at each point, but gives a Failed where onnxruntime raises, or crashes as it can on empty inputs."""
    session = functools.cache(lambda: load(model))
    return list(guarded(lambda seed: run(session(), feeds(model, points[seed], seed)), range(len(points))))


# Seeing inside subgraphs

# `node` makes the tensor; `scope` holds the claims on everything that is visible from there, by name.
Claim = collections.namedtuple("Claim", "name type node scope")


class Trace:
    """The claims on a model's tensors, and a copy of the original model that reveals the shapes in its subgraphs.

    Each If, Loop and Scan gets one more output: a flat log of (claim index, rank, dims...) for every tensor that its
    subgraphs made, at each iteration.
    """

    def __init__(self, original, inferred):
        self.model = onnx.ModelProto()
        self.model.CopyFrom(original)
        self.claims = []
        self.top_level = {}
        self.names = (f"trace.{number}" for number in range(2**31))
        self.logs = self.visit(self.model.graph, inferred.graph, {}, None)

    def visit(self, graph, inferred, outer_scope, owner):
        types = {value.name: value.type for value in (*inferred.input, *inferred.value_info, *inferred.output)}
        scope, logs = dict(outer_scope), []

        def claim(name, node):
            index = scope[name] = len(self.claims)
            self.claims.append(Claim(name, types.get(name, onnx.TypeProto()), node, scope))
            if owner is None:
                self.top_level[name] = index
            elif self.claims[index].type.WhichOneof("value") not in ("sequence_type", "optional_type"):
                shape = self.add(graph, "Shape", name)
                logs.extend([self.constant(graph, [index]), self.add(graph, "Shape", shape), shape])

        nodes = list(zip(graph.node, inferred.node, strict=True))
        for value in graph.input:
            claim(value.name, owner)
        for node, inferred_node in nodes:
            if node.op_type in ("If", "Loop", "Scan"):
                logs.append(self.export_log(graph, node, inferred_node, scope))
            for name in produced([inferred_node]):
                claim(name, inferred_node)
        return logs

    def export_log(self, graph, node, inferred_node, scope):
        # A log's length can change between iterations, so a Loop carries it as state.
        is_loop = node.op_type == "Loop"
        position = len(node.input) - 2 if is_loop else len(node.output)
        for body, inferred_body in zip(subgraphs(node), subgraphs(inferred_node), strict=True):
            logs = self.visit(body, inferred_body, scope, inferred_node)
            start = next(self.names) if is_loop else self.constant(body, [])
            if is_loop:
                body.input.append(helper.make_tensor_value_info(start, TensorProto.INT64, [None]))
                node.input.append(self.constant(graph, []))
            log = self.add(body, "Concat", start, *logs, axis=0)
            body.output.insert(position + is_loop, helper.make_tensor_value_info(log, TensorProto.INT64, [None]))
        for attribute in node.attribute:
            if attribute.name in ("scan_output_axes", "scan_output_directions"):
                attribute.ints.append(0)
        node.output.insert(position, next(self.names))
        return self.add(graph, "Reshape", node.output[position], self.constant(graph, [-1]))

    def add(self, graph, operator, *inputs, **attributes):
        graph.node.append(helper.make_node(operator, inputs, [next(self.names)], **attributes))
        return graph.node[-1].output[0]

    def constant(self, graph, values):
        graph.initializer.append(numpy_helper.from_array(np.array(values, np.int64), next(self.names)))
        return graph.initializer[-1].name

    def sightings(self, values):
        """(claim index, value) in the order of execution. Of a tensor in a subgraph, the value is only its shape."""
        seen = [(index, values[name]) for name, index in self.top_level.items()]
        for name in self.logs:
            log = iter(values[name].tolist())
            for index in log:
                seen.append((index, tuple(next(log) for _ in range(next(log)))))
        return sorted(seen, key=lambda sighting: sighting[0])


# Judging


def claimed_dims(value_type):
    """Numbers, texts and None for a nameless dim; or None when the rank is unknown."""
    tensor = tensor_type(value_type)
    if not tensor.HasField("shape"):
        return None
    return [dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None for dim in tensor.shape.dim]


@functools.cache
def compiled(text):
    return compile(text, "<dim>", "eval")


def symbols_in(text):
    return set(compiled(text).co_names) - {"min", "max"}


def is_exact(value_type, symbols):
    if not value_type.HasField("tensor_type"):
        return True  # the elements of a sequence need not share a shape
    dims = claimed_dims(value_type)
    return dims is not None and all(
        isinstance(dim, int) or (dim is not None and symbols_in(dim) <= set(symbols)) for dim in dims
    )


def dim_holds(dim, size, known):
    """A text with an unbound made-up symbol takes the first size that it meets, in `known`, and must keep it."""
    if not isinstance(dim, str):
        return dim in (None, size)
    if not symbols_in(dim) <= known.keys():
        return known.setdefault(dim, size) == size
    try:
        return eval(compiled(dim), {"__builtins__": {"min": min, "max": max}}, known) == size == known.get(dim, size)
    except ZeroDivisionError:
        return False


def type_holds(value_type, value, known):
    kind = value_type.WhichOneof("value")
    if value is None:  # an empty optional, or an output that an empty Scan never made
        return True
    if kind == "optional_type":
        return type_holds(value_type.optional_type.elem_type, value, known)
    if isinstance(value, list):
        element_type = value_type.sequence_type.elem_type
        return kind == "sequence_type" and all(type_holds(element_type, element, known) for element in value)
    if isinstance(value, dict):
        return kind == "map_type"
    element_type, shape = value_type.tensor_type.elem_type, getattr(value, "shape", value)
    if not element_type:
        return False
    if isinstance(value, np.ndarray) and element_type != helper.np_dtype_to_tensor_dtype(value.dtype):
        return False
    dims = claimed_dims(value_type)
    return dims is None or (
        len(dims) == len(shape) and all(dim_holds(dim, size, known) for dim, size in zip(dims, shape, strict=True))
    )


def describe_type(value_type):
    element_type = TensorProto.DataType.Name(tensor_type(value_type).elem_type).lower()
    return f"{value_type.WhichOneof('value')} {element_type} {claimed_dims(value_type)}"


def describe_value(value):
    if isinstance(value, list):
        return f"[{', '.join(map(describe_value, value))}]"
    if not isinstance(value, np.ndarray):
        return str(value)
    contents = f" = {value.tolist()}" if value.ndim <= 1 and value.size <= 8 else ""
    return f"{value.dtype}{list(value.shape)}{contents}"


def describe_mistake(trace, index, value, values, sizes):
    claim = trace.claims[index]
    node = claim.node or onnx.NodeProto(op_type="input")
    constants = {tensor.name: tensor for tensor in trace.model.graph.initializer}
    seen = dict(trace.sightings(values))
    attributes = ", ".join(helper.printable_attribute(attribute) for attribute in node.attribute)
    lines = [f"{claim.name} = {node.op_type} <{attributes}> at opset {trace.model.opset_import[0].version}"]
    for name in filter(None, node.input):
        if name in constants:
            lines.append(f"input {name}: constant {describe_value(numpy_helper.to_array(constants[name]))}")
        elif name in claim.scope:
            operand = claim.scope[name]
            claimed = describe_type(trace.claims[operand].type)
            lines.append(f"input {name}: {describe_value(seen.get(operand))}, claimed {claimed}")
    lines += [f"claimed {describe_type(claim.type)}", f"observed {describe_value(value)}", f"sizes {sizes}"]
    return "\n  ".join(lines)


# `mistake` describes the first wrong node, if any; `claims` are those on tensors that some run made.
Verdict = collections.namedtuple("Verdict", "mistake points_run claims refusal")


def judge(model, inferred, points):
    trace = Trace(model, inferred)
    mistakes, witnessed, refusals = [], set(), []
    for seed, (sizes, values) in enumerate(zip(points, observe_each(trace.model, points), strict=True)):
        if isinstance(values, Failed):
            refusals.append(values)
            continue
        values, known = {**feeds(model, sizes, seed), **values}, dict(sizes)
        for index, value in trace.sightings(values):
            witnessed.add(index)
            if not type_holds(trace.claims[index].type, value, known):
                mistakes.append((index, value, values, sizes))
                break
    mistake = describe_mistake(trace, *min(mistakes, key=lambda found: found[0])) if mistakes else None
    claims = [trace.claims[index] for index in sorted(witnessed) if trace.claims[index].node]
    return Verdict(mistake, len(points) - len(refusals), claims, refusals[-1] if refusals else None)


def check_shapes(model, points=None, exact=True, ranked=True):
    """Asserts that no inferred type, rank or dim is wrong, in subgraphs too, at any point where the model runs.

    If exact, each dim must be a number or an expression in the input symbols. If ranked, each rank must be known.
    """
    symbols = input_symbols(model)
    inferred = slicewise.infer(model)
    verdict = judge(model, inferred, points or default_points(symbols))
    assert verdict.points_run, f"the model ran at no size: {verdict.refusal}"
    assert not verdict.mistake, verdict.mistake
    for name, value_type, *_ in verdict.claims:
        description = f"{name}: {describe_type(value_type)}"
        if ranked and value_type.HasField("tensor_type"):
            assert claimed_dims(value_type) is not None, f"no rank for {description}"
        assert not exact or is_exact(value_type, symbols), f"inexact {description}"
    return inferred
