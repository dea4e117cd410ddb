"""A part of a model gives what the whole gives, and holds nothing else."""

import changed_results
import numpy as np
import onnx
import onnxruntime
import oracle
import pytest
import slicewise as sw
import wrong_parts
from files import assert_refused, run, shapes, write
from onnx import numpy_helper
from oracle import parse
from random_layers import random_layers


def two_branches():
    return parse("""g (float[n, 4] x, float[m, 4] z) => (float[?, ?] y, float[?, ?] other) {
        twice = Concat <axis = 0> (x, x)  left_a, left_b = Split <axis = 1, num_outputs = 2> (twice)
        product = MatMul (left_a, "noise(1, 2, 4)")  y = Concat <axis = 0> (product, z)
        other = Mul (z, "noise(2, 4)") }""")


def operators(model):
    return [node.op_type for node in model.graph.node]


def ports(values):
    return [value.name for value in values]


def assumptions(model):
    return [
        line for each in model.metadata_props if each.key == "slicewise.assumptions" for line in each.value.split("\n")
    ]


def extract(model, **choices):
    part = sw.extract(model, **choices)
    onnx.checker.check_model(part, full_check=True)
    return part


def results(model, feeds):
    oracle.start_onnxruntime()
    session = oracle.load(model, expose=False, optimize=True)
    return oracle.run(session, {name: feeds[name] for name in ports(session.get_inputs())})


def assert_same(model, part, sizes, **keys):
    """Each output of the part is the tensor of its name, or the one that `keys` gives, with a key."""
    feeds = oracle.feeds(model, sizes)
    values = feeds | oracle.observe(model, feeds)
    for name, result in results(part, values).items():
        tensor, key = keys.get(name, (name, ...))
        np.testing.assert_allclose(result, values[tensor][key], atol=1e-5, strict=True)


# Cutting


def test_the_new_interface_has_exact_shapes():
    model = two_branches()
    part = extract(model, inputs="twice", outputs="product")
    assert (ports(part.graph.input), operators(part)) == (["twice"], ["Split", "MatMul"])
    assert (shapes(part)["twice"], shapes(part)["product"]) == (["2*n", 4], ["2*n", 4])
    assert len(part.graph.initializer) == 1
    assert_same(model, part, {"n": 3, "m": 2})


def test_globs_match_in_the_order_of_the_graph():
    part = extract(two_branches(), outputs=["left_*", "left_a"])
    assert (ports(part.graph.input), ports(part.graph.output)) == (["x"], ["left_a", "left_b"])
    assert ports(extract(two_branches(), inputs=["left_?", "z"]).graph.input) == ["left_a", "left_b", "z"]


def test_one_output_of_a_node_becomes_an_input_while_another_is_computed():
    model = two_branches()
    part = extract(model, inputs=["left_a", "x"], outputs=["product", "left_b"])
    assert_same(model, part, {"n": 3, "m": 2})


def test_a_weight_becomes_an_input():
    part = extract(two_branches(), inputs=["z", "noise(2, 4)"], outputs="other")
    assert (shapes(part)["noise(2, 4)"], len(part.graph.initializer)) == ([4], 0)


def test_a_default_value_comes_along_only_where_it_is_read():
    model = parse("""g (float[2] x, float[2] a, float[2] b) => (float[2] y) <float[2] a = {1, 2}, float[2] b = {3, 4}>
        { t = Add (x, a)  y = Add (t, b) }""")
    for part, expected in (extract(model, inputs="t"), ["t", "b"]), (extract(model, outputs="t"), ["x", "a"]):
        assert (ports(part.graph.input), ports(part.graph.initializer)) == (expected, expected[1:])


def test_subgraphs_bring_their_outer_values_and_functions():
    model = parse("""g (float[n] x, bool c) => (float[n] y, float[n] z) {
        outer = Mul (x, "2.0")  z = local.Unused (x)
        y = If (c) <then_branch = a () => (float[n] p) { p = local.Outer (outer) },
                    else_branch = b () => (float[n] q) { q = Add (x, "3.0") }> }
        Inner (a) => (b) { b = Neg (a) }  Unused (a) => (b) { b = Abs (a) }  Outer (a) => (b) { b = local.Inner (a) }""")
    part = extract(model, outputs="y", rename={"x": "first"})
    assert (operators(part), ports(part.functions)) == (["Mul", "If"], ["Inner", "Outer"])
    for condition, expected in (True, -2), (False, 4):
        assert results(part, {"first": np.float32([1]), "c": np.array(condition)})["y"] == [expected]
    assert not extract(model, outputs="outer").functions
    assert_same(model, extract(model, outputs="z[1:]"), {"n": 3}, z=("z", np.s_[1:]))
    with pytest.raises(sw.ModelError, match="also need 'x', 'c'"):
        sw.extract(model, inputs="outer", outputs="y")


def test_names_swap_and_inner_tensors_make_way():
    model = two_branches()
    part = extract(model, rename={"y": "other", "other": "y", "x": "product"})
    feeds = oracle.feeds(model, {"n": 3, "m": 2})
    before, after = results(model, feeds), results(part, feeds | {"product": feeds["x"]})
    assert ports(part.graph.input) == ["product", "z"]
    np.testing.assert_array_equal(after["other"], before["y"])
    np.testing.assert_array_equal(after["y"], before["other"])


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--inputs", "twice", "--outputs", "y"], 1, "the outputs also need 'z'"),
        (["--outputs", "prodcut"], 2, "'product'"),
        (["--outputs", "none_*"], 2, "no tensor 'none_*'"),
        (["--inputs", "x[0]"], 2, "an input takes no key"),
        (["--outputs", "y[:k]"], 2, "uses 'k', which is no dim of an input"),
        (["--outputs", "y[0, 0, 0]"], 2, "indices"),
        (["--outputs", "y[:, 4]"], 2, "4"),
        (["--rename", "y"], 2, "is not OLD=NEW"),
        (["--rename", "twice=t"], 2, "no input or output 'twice'"),
        (["--rename", "y=x"], 2, "would be named 'x'"),
        (["--rename", "y=a", "--rename", "y=b"], 2, "two new names"),
    ],
)
def test_refusals_name_the_cause(tmp_path, arguments, status, words):
    path = write(tmp_path / "model.onnx", two_branches())
    assert_refused(run("extract", path, "-o", tmp_path / "part.onnx", *arguments), status, words)
    assert not (tmp_path / "part.onnx").exists()


# Assumptions


def test_assumptions_stay_while_their_dims_do():
    model = sw.infer(two_branches(), assume=["n <= 8", "m >= 2"])
    assert assumptions(extract(model)) == ["n <= 8", "m >= 2"]
    assert assumptions(extract(model, outputs="other")) == ["m >= 2"]
    assert assumptions(extract(model, outputs="product[-1:]")) == ["n <= 8"]
    assert assumptions(extract(model, inputs=["twice", "z"])) == ["m >= 2"]


def test_set_applies_before_the_cut():
    assert shapes(extract(two_branches(), inputs="twice", outputs="product", set={"n": 3}))["twice"] == [6, 4]


def test_an_assumption_on_a_computed_size_follows_its_tensor():
    model = parse("g (float[n] x) => (int64[1, ?] y) { y = NonZero (x) }")
    model = sw.infer(model, output_shapes={"y": [1, "found"]}, assume="found <= 5")
    assert shapes(extract(model, rename={"y": "places"}))["places"] == [1, "found"]
    assert shapes(extract(model, outputs="y[0]"))["y"] == ["found"]


# External data


def save_with_external_data(folder):
    model = parse("""g (float[n, 32] x) => (float[n, 32] y) { a = Relu (x)  b = MatMul (a, "noise(1, 32, 32)")
        k = Constant <value = float {0}> ()  c = MatMul (b, k)  y = Add (c, "noise(2, 32)") }""")
    model.graph.node[2].attribute[0].t.CopyFrom(numpy_helper.from_array(np.eye(32, dtype=np.float32) * 2))
    folder.mkdir()
    options = {"location": "weights", "size_threshold": 0, "convert_attribute": True}
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, **options)
    return folder / "model.onnx"


@pytest.mark.parametrize("folder", ["source", "elsewhere"])
@pytest.mark.parametrize(
    ("first", "last", "floats"), [("x", "a", 0), ("a", "b", 1024), ("b", "c", 1024), ("c", "y", 32)]
)
def test_the_data_file_holds_only_what_is_used(tmp_path, folder, first, last, floats):
    source = save_with_external_data(tmp_path / "source")
    target = tmp_path / folder / "part.onnx"
    target.parent.mkdir(exist_ok=True)
    before = set(tmp_path.glob("*/*"))
    sw.extract(source, target, inputs=first, outputs=last)
    written = {path.name: path.stat().st_size for path in set(tmp_path.glob("*/*")) - before - {target}}
    assert written == ({"part.onnx.data": 4 * floats} if floats else {})
    onnx.checker.check_model(target, full_check=True)
    assert_same(onnx.load(source), onnx.load(target), {"n": 2})


def test_a_slice_reaches_into_external_weights(tmp_path):
    source, target = save_with_external_data(tmp_path / "source"), tmp_path / "part.onnx"
    sw.extract(source, target, outputs="b[:, :16]")
    assert (tmp_path / "part.onnx.data").stat().st_size == 4 * 32 * 16
    feeds = {"x": np.ones((2, 32), np.float32)}
    [result] = onnxruntime.InferenceSession(target).run(None, feeds)
    np.testing.assert_allclose(result, oracle.observe(onnx.load(source), feeds)["b"][:, :16], atol=1e-5)


# Slices


def work(model):
    """The shape of each product."""
    return [shapes(model)[node.output[0]] for node in model.graph.node if node.op_type in ("MatMul", "Gemm", "Conv")]


def test_only_the_last_query_attends():
    model = parse("""g (float[b, n, 8] x) => (float[?, ?, ?] y) { q = MatMul (x, "noise(1, 8, 8)")
        k = Transpose <perm = [0, 2, 1]> (x)  s = MatMul (q, k)  p = Softmax (s)  y = MatMul (p, x) }""")
    part = extract(model, outputs="y[:, -1]")
    assert work(part) == [["b", 1, 8], ["b", 1, "n"], ["b", 1, 8]]
    for n in 1, 5:
        assert_same(model, part, {"b": 2, "n": n}, y=("y", np.s_[:, -1]))


def test_a_slice_passes_a_product_that_is_flattened_for_gemm():
    model = parse("""g (float[b, n, 8] x) => (float[?, ?, ?] y) { rows = Reshape (x, "[-1, 8]")
        p = Gemm (rows, "noise(1, 8, 8)", "noise(2, 8)")  s = Shape (x)  y = Reshape <allowzero = 1> (p, s) }""")
    part = extract(model, outputs="y[:, -1]")
    assert work(part) == [["b", 8]]
    assert_same(model, part, {"b": 2, "n": 5}, y=("y", np.s_[:, -1]))


def test_a_transposed_convolution_with_gaps_between_its_windows():
    model = parse("""g (float[1, 1, n] x) => (float[?, ?, ?] y) {
        y = ConvTranspose <strides = [3]> (x, "noise(1, 1, 1, 1)", "[0.5]") }""")
    assert_same(model, extract(model, outputs="y[..., 4:8]"), {"n": 6}, y=("y", np.s_[..., 4:8]))


def test_simplify_still_refuses_an_index_out_of_range():
    model = parse("""g (float[n, 8] x) => (float[8] y) { p = MatMul (x, "noise(1, 8, 8)")  y = Gather (p, "-4") }""")
    assert not changed_results.find_difference(model, sw.simplify(model), [{"n": n} for n in range(6)])


def test_a_crop_of_convolutions_needs_only_its_margin():
    model = parse("""g (float[1, 2, 32, 32] x) => (float[?, ?, ?, ?] y) {
        t = Conv <pads = [1, 1, 1, 1]> (x, "noise(1, 2, 2, 3, 3)")
        y = Conv <pads = [1, 1, 1, 1]> (t, "noise(2, 4, 2, 3, 3)") }""")
    part = extract(model, outputs="y[:, 1:2, :4, 10:14]")
    assert work(part) == [[1, 2, 5, 6], [1, 1, 4, 4]]
    assert_same(model, part, {}, y=("y", np.s_[:, 1:2, :4, 10:14]))


def test_slices_of_one_tensor_are_numbered_and_other_outputs_stay_whole():
    model = two_branches()
    part = extract(model, outputs=["y[None, ::-2]", "y[n:]", "other", "other[:, 0]", "x[:1]"])
    assert ports(part.graph.output)[::2] == ["y", "other", "x_1"]
    keys = {"y": ("y", np.s_[None, ::-2]), "y_1": ("y", np.s_[3:]), "other_1": ("other", np.s_[:, 0])}
    assert_same(model, part, {"n": 3, "m": 2}, **keys, x_1=("x", np.s_[:1]))


@pytest.mark.parametrize("n", [0, 1, 9])
def test_a_size_that_depends_on_values_is_sliced(n):
    model = parse("g (float[n] x) => (int64[1, ?] y) { y = NonZero (x) }")
    assert_same(model, extract(model, outputs="y[0, -3:]"), {"n": n}, y=("y", np.s_[0, -3:]))


@pytest.mark.parametrize("index", [-5, -1, 0, 3])
def test_an_index_out_of_range_fails_as_in_numpy(index):
    part = extract(parse("g (float[n] x) => (float[n] y) { y = Neg (x) }"), outputs=f"y[{index}]")
    least = -index if index < 0 else index + 1
    x = np.arange(least, dtype=np.float32)
    assert results(part, {"x": x})["y"] == -x[index]
    for n in range(least):
        with pytest.raises(Exception, match="Gather"):
            results(part, {"x": x[:n]})


def test_the_input_of_prelu_may_broadcast():
    model = parse("g (float[n] x, float[m] slope) => (float[?] y) { y = PRelu (x, slope) }")
    assert_same(model, extract(model, outputs="y[2:4]"), {"n": 1, "m": 6}, y=("y", np.s_[2:4]))


@pytest.mark.parametrize("seed", range(3))
def test_random_keys_on_random_graphs(seed):
    mistake, counts = wrong_parts.examine(seed)
    assert not mistake
    assert counts["points"]


@pytest.mark.parametrize("seed", [0, 3, 9, 27, 118])
def test_random_layers(seed):
    assert not wrong_parts.examine(seed, random_layers(seed))[0]
    assert not changed_results.examine(seed, random_layers(seed))[0]
