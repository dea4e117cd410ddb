"""Models at the edges of the promise: each still loads, passes the checker and gives the same outputs."""

import logging

import numpy as np
import onnx
import onnxruntime
import oracle
import pytest
import slicewise as sw
from changed_results import find_difference, passes_checker
from oracle import parse

LOOP = 'y = Loop (trips, "") <body = b (int64 i, bool c) => (bool go, {declared} row) {{ go = Identity (c)  {body} }}>'
NEEDS_FOUR = "p = MatMul (x, w)  s = ReduceSum (p)  row = Mul (x, s)"
MODELS = {
    "idle_loop_with_needs": "(int64 trips, float[k] x, float[4, 4] w) => (float[?, ?] y) {{ {} }}".format(
        LOOP.format(declared="float[?]", body=NEEDS_FOUR)
    ),
    "idle_loop_without_a_rank": "(int64 trips, float[k, 3] x) => (float[?, ?, ?] y) {{ t = Shape (x)  v = Reshape (x, t) {} }}".format(
        LOOP.format(declared="float[]", body="row = Neg (v)")
    ),
    "idle_loop_after_a_fact": "(int64 trips, float[k] x, float[4, 4] w) => (float[?, ?] y, float[4] z) {{"
    " z = MatMul (x, w)  v = Relu (x) {} }}".format(LOOP.format(declared="float[?]", body="row = Neg (v)")),
    "scalar_split": """(float[3, k] x) => (int64[?] y) {
        s = SplitToSequence <keepdims = 0> (x, "1")  p = SequenceAt (s, "0")  y = Shape (p) }""",
    "integer_reciprocal": """(float[k] x) => (int64[?] y) { n = Shape (x)  m = Max (n, "[1]")  f = Cast <to = 1> (m)
        q = Div ("1.0", f)  w = Floor (q)  i = Cast <to = 7> (w)  y = Mul (i, "[2]") }""",
    "unknown_rank": "(float[k] x, int64[j] t) => (float[a, b] y) { y = Reshape (x, t) }",
    "size_from_an_empty_operand": """(float[k, j] x, float[1, 0] e) => (float[?, ?, ?] y) {
        p = Pad (x, "[1, 0, 0, 2]")  c = Concat <axis = 0> (e, p)  w = Shape <start = 1> (p)
        t = Concat <axis = 0> ("[-1]", w, "[1]")  y = Reshape (c, t) }""",
    "hazard_in_a_branch": """(float[k, 3] x) => (float[?, ?] y) { n = Shape <end = 1> (x)  c = Equal (n, "[2]")
        y = If (c) <then_branch = t () => (float[] p) { p = Slice (x, "[0, 1]", "[5, MAX]", "[0, 1]", "[2, -2]") },
                    else_branch = e () => (float[] q) { q = Neg (x) }> }""",
    "dead_concat": """(float[k, 2] x, float[k, 4] z, int64 trips) => (float[?, ?] y) {
        v = Loop (trips, "", x) <body = b (int64 i, bool c, float[] s) => (bool d, float[] u) {
            d = Identity (c)  u = Neg (s) }>
        w = Shape <start = 1> (x)  narrow = Equal (w, "[2]")
        y = If (narrow) <then_branch = t () => (float[] p) { p = Relu (v) },
                         else_branch = e () => (float[] q) { q = Concat <axis = 0> (v, z) }> }""",
}
POINTS = [{"k": k, "j": j} for k in (0, 2, 3, 4) for j in (1, 2)] * 3


def run(model, optimize=False, **feeds):
    oracle.start_onnxruntime()
    return [*oracle.run(oracle.load(model, expose=False, optimize=optimize), feeds).values()]


@pytest.mark.parametrize("name", MODELS)
def test_nothing_changes(name):
    model = parse(f"g {MODELS[name]}", 18)
    assert not find_difference(model, sw.simplify(model), POINTS)
    if name != "unknown_rank":
        assert not oracle.judge(model, sw.infer(model), POINTS).mistake


def test_what_a_body_needs_is_no_requirement():
    body = LOOP.format(declared="float[?]", body=NEEDS_FOUR)
    model = parse(f"g (int64 trips, float[k] x, float[4, 4] w) => (float[?, ?] z) {{ {body}  z = Add (y, x) }}")
    assert run(model, trips=np.array(0), x=np.ones(0, "f"), w=np.ones((4, 4), "f"))[0].shape == (0, 0)
    assert all(each.holds(k=0) for each in sw.analyze(model).requirements)


def test_an_output_of_unproven_rank_keeps_its_authors():
    result = sw.infer(parse(f"g {MODELS['unknown_rank']}"))
    assert oracle.claimed_dims(result.graph.output[0].type) == [None, None]
    assert passes_checker(result)


@pytest.mark.parametrize(
    ("dtype", "value", "nodes"),
    [
        ("int64", 2**32 + 5, "n = Cast <to = 6> (x)  w = Cast <to = 7> (n)  y = Equal (w, x)"),
        ("int32", -1, 'n = Cast <to = 12> (x)  w = Cast <to = 7> (n)  y = Less (w, "[2147483648]")'),
        ("int64", 2**24 + 1, "n = Cast <to = 1> (x)  w = Cast <to = 7> (n)  y = Equal (w, x)"),
        ("int64", 2**63 - 1, 'w = Add (x, "1")  y = Greater (w, x)'),
        ("int32", 2**30, 'w = Mul (x, "int32(2)")  h = Div (w, "int32(2)")  y = Equal (h, x)'),
        ("int64", -(2**63), 'w = Abs (x)  y = GreaterOrEqual (w, "0")'),
        ("int64", 1 - 2**63, 'a = Equal (x, "(MIN)")  b = Equal (x, "-MAX")  c = Xor (a, b)  y = Not (c)'),
    ],
)
def test_integers_from_data_wrap(dtype, value, nodes):
    model = parse(f"g ({dtype}[1] x) => (bool[1] y) {{ {nodes} }}")
    x = np.array([value], dtype)
    assert run(model, x=x) == run(sw.simplify(model), x=x) == [False]


def test_data_that_has_become_a_size_does_not_wrap():
    facts = sw.analyze(
        parse('g (int64 n) => () { r = Range ("0", n, "1")  s = Shape (r)  t = Mul (s, "2")  y = ConstantOfShape (t) }')
    )
    assert facts["y"].shape[0] == 2 * facts["r"].shape[0]


def test_the_last_of_repeated_imports_and_initializers_counts():
    model = parse(
        'g (float[n] x) => (float[1, 1, n] y) { a = Add (x, "2.0")  t = Unsqueeze (a, "[0]")  y = Unsqueeze (t, "[0]") }',
        11,
    )
    model.opset_import.add(version=13)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(5), "2.0"))
    x = np.ones(1, "f")
    assert run(model, x=x) == run(sw.simplify(model), x=x) == [6]


def test_a_domain_without_an_import_is_read_as_onnxruntime_reads_it():
    model = parse("g (float[n, 4] x) => (y) { y = com.microsoft.Gelu (x) }")
    del model.opset_import[1:]
    assert run(model, x=np.ones((2, 4), "f"))[0].shape == (2, 4)
    assert sw.analyze(model)["y"].shape == ("n", 4)


def loop_with_initializer(inputs, name):
    model = parse(
        f"""g (int64 trips, bool start, float[2] x) => (float[2] y) {{
        y = Loop (trips, start, x) <body = b (int64 i, bool c, {inputs}) => (bool go, float[2] next) {{
            go = Identity (c)  t = Neg ({name})  next = Add (s, t) }}> }}""",
        11,
    )
    model.ir_version = 3
    model.graph.node[0].attribute[0].g.initializer.append(onnx.numpy_helper.from_array(np.float32([1, 2]), name))
    return model


def test_a_subgraph_may_list_its_initializers_as_inputs():
    model = loop_with_initializer("float[2] s, float[2] w", "w")
    for result in sw.infer(model), sw.simplify(model):
        assert passes_checker(result)
        assert run(result, trips=np.array(3), start=np.array(True), x=np.zeros(2, "f"))[0].tolist() == [-3, -6]


def test_a_carried_value_with_an_initializer_is_no_constant():
    body = sw.simplify(loop_with_initializer("float[2] s", "s")).graph.node[0].attribute[0].g
    assert "Neg" in [node.op_type for node in body.node]


def test_a_foreign_subgraph_keeps_its_names():
    model = parse("""g (float[n] x) => (float[n] y) { t = Identity (x)
        y = local.Search <decoder = d (float[n] x) => (float[n] z) { z = Add (x, t) }> (x) }""")
    [decoder] = oracle.subgraphs(sw.simplify(model).graph.node[-1])
    assert decoder.input[0].name == "x"
    assert list(decoder.node[0].input) == ["x", "t"]


def test_a_rewritten_node_keeps_its_metadata():
    model = parse("g (float[n, 4] x, float[4] b) => () { s = Shape (x)  e = Expand (b, s)  y = Add (x, e) }")
    model.graph.node[-1].doc_string = "adds the bias"
    model.graph.node[-1].metadata_props.add(key="layer", value="3")
    [node] = sw.simplify(model).graph.node
    assert (node.doc_string, node.metadata_props[0].value) == ("adds the bias", "3")


@pytest.mark.parametrize("form", ["positive-steps", "unit-steps"])
def test_a_lowered_reversal_survives_the_optimiser(form):
    model = sw.simplify(parse('g (float[n] x) => () { y = Slice (x, "[-1]", "[-MAX]", "[0]", "[-1]") }'), lower=form)
    assert run(model, optimize=True, x=np.float32([1, 2, 3]))[0].tolist() == [3, 2, 1]


def test_quantised_units_still_run_as_integers(tmp_path):
    model = parse("""g (uint8[n, 2] x) => (uint8[n, 2] y, uint8[n, 2] z) {
        a = DequantizeLinear (x, "0.1", "uint8(128)")  w = DequantizeLinear ("uint8(ones(2, 2))", "0.1", "uint8(128)")
        p = MatMul (a, w)  q = MatMul (a, w)
        y = QuantizeLinear (p, "0.2", "uint8(128)")  z = QuantizeLinear (q, "0.4", "uint8(128)") }""")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    onnxruntime.InferenceSession(sw.simplify(model).SerializeToString(), options)
    assert [node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node] == ["QLinearMatMul"] * 2


def encoder():
    """BERT's embeddings and attention, as PyTorch's exporter spells them."""
    heads = "".join(
        f'{n}0 = MatMul (h, w{n})  {n}1 = Add (b{n}, {n}0)  {n}2 = Reshape ({n}1, "[0, 0, 2, 4]")'
        f"  {n} = Transpose <perm = {order}> ({n}2)  "
        for n, order in [("q", [0, 2, 1, 3]), ("k", [0, 2, 3, 1]), ("v", [0, 2, 1, 3])]
    )
    model = parse(
        """g (int64[b, s] ids, int64[b, s] kinds, int64[b, s] mask) => (float[b, s, 8] y) {
        shape = Shape (ids)  length = Gather (shape, "1")  end = Unsqueeze (length, "[0]")
        places = Slice ("[list(range(16))]", "[0]", end, "[1]", "[1]")
        e0 = Gather (words, ids)  e1 = Gather (segments, kinds)  e2 = Gather (positions, places)
        e3 = Add (e0, e1)  e4 = Add (e3, e2)  h = LayerNormalization (e4, gain, shift)
        m0 = Unsqueeze (mask, "[1]")  m1 = Unsqueeze (m0, "[2]")  m2 = Cast <to = 1> (m1)
        m3 = Sub ("1.0", m2)  m4 = Mul (m3, "-10000.0")"""
        + heads
        + """s0 = MatMul (q, k)  s1 = Div (s0, "2.0")  s2 = Add (s1, m4)  s3 = Softmax <axis = 3> (s2)
        c0 = MatMul (s3, v)  c1 = Transpose <perm = [0, 2, 1, 3]> (c0)  c2 = Reshape (c1, "[0, 0, 8]")
        o0 = MatMul (c2, wo)  o1 = Add (bo, o0)  o2 = Add (o1, h)  y = LayerNormalization (o2, gain, shift) }""",
        17,
    )
    shapes = {"words": [9, 8], "segments": [2, 8], "positions": [16, 8], "gain": [8], "shift": [8]}
    shapes |= {f"w{n}": [8, 8] for n in "qkvo"} | {f"b{n}": [8] for n in "qkvo"}
    noise = np.random.default_rng(0)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(noise.random(s, "f"), n) for n, s in shapes.items())
    for index, node in enumerate(model.graph.node):
        node.name = f"node{index}"
    return model


def test_the_transformer_optimiser_still_finds_its_patterns(caplog):
    from onnxruntime.transformers import optimizer

    caplog.set_level(logging.CRITICAL)
    before, after = (
        optimizer.optimize_model(model, "bert", 2, 8, opt_level=0).get_fused_operator_statistics()
        for model in (encoder(), sw.simplify(encoder()))
    )
    assert before["Attention"] == before["EmbedLayerNormalization"] == 1
    assert after == before


def test_one_hard_part_does_not_hide_a_plain_fault():
    inputs = ", ".join(f"float[n{i}] x{i}" for i in range(40))
    sums = "  ".join(f"t{i} = Add ({f't{i - 1}' if i > 1 else 'x0'}, x{i})" for i in range(1, 40))
    model = parse(f"g ({inputs}, float[2, k] a, float[4, 2] b) => () {{ {sums}  y = MatMul (a, b) }}")
    assert [fault.kind for fault in sw.check(model, set={"k": 3}).faults] == ["cannot-run"]


def test_a_state_that_starts_as_an_optional_ends_as_the_body_gives_it():
    model = parse(
        """g (int64 trips, optional(seq(float[2])) start) => (seq(float[2]) y) {
            y = Loop (trips, "", start) <body = b (int64 i, bool c, optional(seq(float[2])) s)
                => (bool d, seq(float[2]) t) { d = Identity (c)  t = OptionalGetElement (s) }> }"""
    )
    for result in sw.infer(model), sw.simplify(model):
        onnx.checker.check_model(result, full_check=True)
        assert result.graph.output[0].type.HasField("sequence_type")


def test_sizes_after_a_pool_that_onnxruntime_misjudges_do_not_contradict_it():
    model = parse(
        """g (float[n, 4, 9, 5] x) => () { p = AveragePool <kernel_shape = [1, 1], strides = [3, 1], ceil_mode = 1> (x)
            t = Transpose <perm = [0, 1, 3, 2]> (p)  s = MatMul (p, t)  w = Softmax <axis = 3> (s)  y = MatMul (w, p) }""",
        13,
    )
    assert not find_difference(model, sw.simplify(model), [{"n": 2}])
