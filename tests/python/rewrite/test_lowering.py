"""Each form of `--lower` leaves none of what it names, or says why, and changes no result."""

import itertools
import random

import onnx
import oracle
import pytest
import slicewise as sw
from changed_results import find_difference

pytestmark = pytest.mark.filterwarnings("ignore:.* is not lowered")

POINTS = [{"n": size} for size in (0, 1, 2, 5)]


def operators(graph):
    own = {node.op_type for node in graph.node}
    return own.union(*(operators(inner) for node in graph.node for inner in oracle.subgraphs(node)))


def lowered(model, forms, folder):
    """The result, which must behave as the model does, and the reasons for what is left."""
    report = sw.simplify(model, folder / "out.onnx", lower=forms)
    result = onnx.load(folder / "out.onnx")
    oracle.run(oracle.load(model), oracle.feeds(model, POINTS[-1]))
    assert not find_difference(model, result, POINTS if oracle.input_symbols(model) else [{}])
    return result, [left.why for left in report.not_lowered]


def graph(inputs, nodes, opset=18):
    return oracle.parse(f"g ({inputs}) => () {{ {nodes} }}", opset)


FUNCTIONS = """g (float[n, 4] x) => (y, z) {
    t = local.Outer <slope = 0.5> (x)  u = local.Outer (t)  y, z = local.Pair (u) }
Outer <slope: float = 0.25> (p) => (r) { t = local.Inner <a: float = @slope> (p)  r = Neg (t) }
Inner <a> (p) => (r) { t = LeakyRelu <alpha: float = @a> (p)  r = Softmax (t) }
Pair (p, low) => (r, s) { r = Clip (p, low)  s = Sin (r) }"""


def test_functions_are_inlined_with_their_attributes_and_defaults(tmp_path):
    result, left = lowered(oracle.parse(FUNCTIONS, 18), "inline-functions", tmp_path)
    assert not left
    assert not result.functions
    assert "local" not in {opset.domain for opset in result.opset_import}
    assert [node.attribute[0].f for node in result.graph.node if node.op_type == "LeakyRelu"] == [0.5, 0.25]


def test_a_function_whose_opset_means_something_else_stays():
    model = oracle.parse(FUNCTIONS, 18)
    model.functions[1].opset_import[0].version = 12
    with pytest.warns(UserWarning, match="Inner .* imports another opset"):
        result = sw.simplify(model, lower="inline-functions")
    assert [function.name for function in result.functions] == ["Inner"]


def test_a_domain_that_only_a_function_imports_is_kept():
    model = oracle.parse("g (float[n] x) => (y) { y = local.F (x) }  F (p) => (r) { r = com.microsoft.Gelu (p) }")
    del model.opset_import[1]
    assert "com.microsoft" in {opset.domain for opset in sw.simplify(model, lower="inline-functions").opset_import}


def loop(count, start, condition):
    return f"""y, z = Loop ({count}, {start}, x) <body = b (int64 i, bool c, float[?, 4] v) =>
        (bool d, float[?, 4] w, float[?, 4] s) <float[1] k = {{1.5}}, int64 two = {{2}}> {{
            d = {condition}  f = Cast <to = 1> (i)  p = Mul (v, k)  w = Add (p, f)  early = Less (i, two)
            s = If (early) <then_branch = t () => (a) {{ a = Sub (w, x) }}, else_branch = e () => (b) {{ b = Neg (v) }}>
        }}>"""


SCAN = """y, z = Scan <num_scan_inputs = 1, scan_input_axes = [-1], scan_input_directions = [1], scan_output_axes = [1],
    scan_output_directions = [1], body = b (float[?] v, float[?] e) => (float[?] w, float[?] s) {
        h = Tanh (v)  w = Add (h, e)  s = Neg (w) }> (first, x)"""
LIST = """e = SequenceEmpty ()  s = Loop ("3", "True", e) <body = b (int64 i, bool c, seq(float) v) =>
    (bool d, seq(float) w) { d = Identity (c)  f = Cast <to = 1> (i)  a = Add (x, f)  w = SequenceInsert (v, a) }>
    y = ConcatFromSequence <axis = -1, new_axis = 1> (s)"""
NESTED = """y = Loop ("2", "", x) <body = b (int64 i, bool c, float[?, 4] v) => (bool d, float[?, 4] w) {
    d = Identity (c)  w = Loop (i, "True", v) <body = b2 (int64 j, bool e, float[?, 4] p) => (bool f, float[?, 4] q) {
        f = Identity (e)  q = Add (p, x) }> }>"""


@pytest.mark.parametrize(
    ("nodes", "opset"),
    [
        (loop('"4"', '""', "Identity (c)"), 12),
        (loop('""', '"True"', "Less (i, two)"), 18),
        ('first = Gather <axis = 1> (x, "0")  ' + SCAN, 18),
        (LIST, 18),
        (NESTED, 18),
    ],
    ids=["count", "condition", "scan", "list", "nested"],
)
def test_loops_are_unrolled(nodes, opset, tmp_path):
    result, left = lowered(graph("float[n, 4] x", nodes, opset), "unroll-loops,no-sequences", tmp_path)
    assert not left
    assert not {name for name in operators(result.graph) if name in ("Loop", "Scan", "If") or "Sequence" in name}


@pytest.mark.parametrize(("count", "why"), [("size", "not fixed"), ('"2000"', "more than 1,024 trips")])
def test_a_loop_that_stays_is_named(count, why):
    model = graph("float[n, 4] x", "size = Size (x)  " + loop(count, '"True"', "Identity (c)"))
    with pytest.warns(UserWarning, match=f"Loop 'y' is not lowered: .*{why}"):
        assert "Loop" in operators(sw.simplify(model, lower="unroll-loops").graph)


@pytest.mark.parametrize(
    "nodes",
    [
        's = SplitToSequence <axis = 1, keepdims = 0> (x)  y = SequenceAt (s, "-2")  z = SequenceLength (s)',
        (
            's = SplitToSequence <axis = 1> (x, "[1, 3]")  t = SequenceInsert (s, x, "-1")  e = SequenceErase (t, "0")'
            "  y = ConcatFromSequence <axis = 1> (e)"
        ),
        "a = Neg (x)  s = SequenceConstruct (x, a, x)  y = ConcatFromSequence <axis = 1, new_axis = 1> (s)",
    ],
)
def test_sequences_go_by_default(nodes, tmp_path):
    result, _ = lowered(graph("float[n, 4] x", nodes), [], tmp_path)
    assert not [name for name in operators(result.graph) if "Sequence" in name]


# Indices from 'k', which differ from each other and are both positive and negative.
COMPUTED = 'm = ArgMax <keepdims = 0> (k)  j = Mod (m, "2")  i = Sub ("{}", j)  '


@pytest.mark.parametrize(
    ("inputs", "nodes", "form"),
    [
        ("float[3, 4, n] x, float[2, n] u", 'y = ScatterND (x, "[[1, 1], [1, 2]]", u)', "Slice"),
        ("float[3, 4, n] x, float[2, n] u", 'y = ScatterND (x, "[[2, -1], [0, 2]]", u)', "Gather"),
        ("float[3, 4] x, float[2, 4] u", 'y = ScatterND <reduction = "add"> (x, "[[0], [1]]", u)', "Add"),
        ("float[3, 4] x, float[2, 2] u", 'y = ScatterElements <axis = 1> (x, "[[3, 0], [-3, 1]]", u)', "Gather"),
        ("float[3, 4] x, float[2] u", COMPUTED.format([[0, 1], [2, 0]]) + "y = ScatterND (x, i, u)", "ReduceMax"),
        ("float[3, 4] x, float[2, 2] u", COMPUTED.format([[0, 1], [2, 0]]) + "y = ScatterElements (x, i, u)", "Equal"),
        ("float[3, 2] x, float[1, 2] u", COMPUTED.format([[0, 2]]) + "y = ScatterElements (x, i, u)", "Where"),
    ],
)
def test_scatters_go(inputs, nodes, form, tmp_path):
    result, left = lowered(graph(inputs + ", float[9] k", nodes), "no-scatter", tmp_path)
    assert not left
    assert form in operators(result.graph)
    assert not {"ScatterND", "ScatterElements"} & operators(result.graph)


def test_updates_of_slices_in_place_need_no_scatter_by_default(tmp_path):
    nodes = """a = Slice (x, "[0]", "[2]")  u = Sin (a)  t = ScatterND (x, "[[0], [1]]", u)
        b = Slice (t, "[2]", "[4]")  v = Cos (b)  y = ScatterND (t, "[[2], [3]]", v)"""
    result, _ = lowered(graph("float[7, n] x", nodes), [], tmp_path)
    assert operators(result.graph) == {"Split", "Sin", "Cos", "Concat"}
    assert len(result.graph.node) <= 5


def test_a_sum_at_repeated_indices_stays(tmp_path):
    model = graph("float[3] x, float[2] u", 'y = ScatterElements <reduction = "add"> (x, "[1, -2]", u)')
    [why] = lowered(model, "no-scatter", tmp_path)[1]
    assert "distinct" in why


def highest_rank(model):
    values = itertools.chain(model.graph.value_info, model.graph.output)
    ranks = [len(value.type.tensor_type.shape.dim) for value in values]
    return max(ranks + [len(tensor.dims) for tensor in model.graph.initializer])


@pytest.mark.parametrize(
    "nodes",
    [
        'c = Mul (a, "float32(ones(3, 1, 1, 2)) * 3")  b = Clip (c, "0.0", "2.0")',
        'c = ReduceMax (a, "[2, -1]")  b = Sub (a, c)',
        "c = Softmax <axis = 2> (a)  b = Concat <axis = 3> (c, a)",
        'c, d = Split <axis = 2> (a, "[1, 2]")  b = Mul (c, d)',
        'b = Slice (a, "[-1]", "[MIN]", "[2]", "[-2]")',
        'b = Gather <axis = 2> (a, "[[2, 0], [1, 1]]")',
        "c = Transpose <perm = [0, 1, 2, 3, 5, 4]> (a)  b = MatMul (a, c)",
        'b = MatMul (a, "float32(ones(2, 3))")',
        'c = Unsqueeze (a, "[3]")  b = Expand (c, "[3, 1, 1, 1]")',
        'b = Pad <mode = "edge"> (a, "[1, 0, 0, 2]", "", "[2, 5]")',
        'b = Tile (a, "[1, 1, 2, 1, 3, 1]")',
        "s = Shape (a)  c = Expand (a, s)  f = Cast <to = 1> (s)  t = ReduceSum (f)  b = Add (c, t)",
        "c = ArgMax <axis = 2, keepdims = 0> (a)  b = Cast <to = 1> (c)",
    ],
)
@pytest.mark.parametrize("batch", ["n", "2"])
def test_ranks_are_limited(nodes, batch, tmp_path):
    model = graph(f"float[{batch}, 48] x", f'a = Reshape (x, "[0, 2, 3, 2, 2, 2]")  {nodes}  y = Flatten (b)')
    result, left = lowered(model, "max-rank=4", tmp_path)
    assert not left
    assert highest_rank(result) <= 4


@pytest.mark.parametrize("seed", range(8))
def test_a_transpose_is_done_in_steps(seed, tmp_path):
    order, limit = random.Random(seed).sample(range(7), 7), 3 + seed % 2
    nodes = f'a = Reshape (x, "[2, 3, 1, 4, 2, 5, 3]")  b = Transpose <perm = {order}> (a)  y = Flatten (b)'
    result, left = lowered(graph("float[720] x", nodes), f"max-rank={limit}", tmp_path)
    assert not left
    assert highest_rank(result) <= limit


def test_an_interface_of_a_high_rank_is_named(tmp_path):
    _, left = lowered(graph("float[2, 2, 2, 2, 2] x", "y = Relu (x)"), "max-rank=4", tmp_path)
    assert left == ["an input, an output or a node that is not lowered has this rank"] * 2


@pytest.mark.parametrize("form", ["max-rank", "max-rank=", "max-rank=0", "max-rank=4x", "max-rank=-1"])
def test_a_limit_must_be_a_rank(form):
    with pytest.raises(sw.InputError, match="needs a rank from 1 to 64"):
        sw.simplify(graph("float[2] x", "y = Relu (x)"), lower=form)


def test_all_is_only_the_forms_of_slices():
    assert "Loop" in operators(sw.simplify(graph("float[n, 4] x", NESTED), lower="all").graph)
