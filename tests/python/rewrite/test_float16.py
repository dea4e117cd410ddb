"""Conversion to float16 stays close to the original, and keeps in float32 what would not survive."""

import numpy as np
import onnx
import pytest
import slicewise
from conversions import assert_close, feeds_for, graph, operators, run
from onnx import TensorProto, numpy_helper

X = "float[n, 4] x"
LAYER = 'h = MatMul(x, "noise(1, 4, 4)")'


@pytest.fixture
def halve(tmp_path):
    """Gives the converted model, and why each operator that stayed float32 did."""

    def convert(model, feeds=None, **options):
        report = slicewise.simplify(model, tmp_path / "half.onnx", float16=True, exact=True, **options)
        half = onnx.load(tmp_path / "half.onnx")
        onnx.checker.check_model(half, full_check=True)
        feeds = feeds or feeds_for(model, 3)
        expected = run(model, feeds)
        if options.get("float16_interface"):
            feeds = {name: value.astype(np.float16) for name, value in feeds.items()}
            expected = [value.astype(np.float16) for value in expected]
        for optimize in (False, True):
            assert_close(run(half, feeds, optimize), expected, 4e-3)
        return half, {kept.node.split()[0]: kept.why for kept in report.kept_float32}

    return convert


def weight_types(model):
    return {each.data_type for each in model.graph.initializer}


def test_the_interface_keeps_its_types_and_names(halve):
    model = graph(21, X, f"{LAYER} y = Relu(h) z = Neg(y)", "float[n, 4] y, float[n, 4] z")
    half, kept = halve(model)
    assert operators(half) == ["Cast", "MatMul", "Relu", "Cast", "Neg", "Cast"]
    assert (half.graph.input, half.graph.output) == (model.graph.input, model.graph.output)
    assert (weight_types(half), kept) == ({TensorProto.FLOAT16}, {})


def test_a_float16_interface_needs_no_casts(halve):
    half, _ = halve(graph(21, X, f'{LAYER} y = Relu(h) c = Identity("[1., 2.]")'), float16_interface=True)
    assert "Cast" not in operators(half)
    assert [each.name for each in half.graph.output] == ["y", "c"]


def test_weights_round_to_the_nearest_and_ties_to_even():
    halves = np.arange(0x7700, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[1:] + halves[:-1]) / 2
    weights = np.concatenate([ties, -np.nextafter(ties, 0), np.nextafter(ties, np.inf), np.float32([np.inf])])
    model = graph(21, "float[1] x", 'y = Mul(x, "[2.]")', "float[?] y")
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(weights, "[2.]"))
    (stored,) = slicewise.simplify(model, float16=True).graph.initializer
    assert (stored.name, stored.raw_data) == ("[2.]", weights.astype(np.float16).tobytes())


def test_external_weights(tmp_path):
    model = graph(21, "float[n, 600] x", 'y = MatMul(x, "noise(1, 600, 700) / 25")')
    feeds = feeds_for(model, 2)
    expected = run(model, feeds)
    onnx.save(model, tmp_path / "in.onnx", save_as_external_data=True, location="in.data")
    (tmp_path / "out").mkdir()
    slicewise.simplify(tmp_path / "in.onnx", tmp_path / "out/half.onnx", float16=True)
    assert sum(each.stat().st_size for each in (tmp_path / "out").iterdir()) < 600 * 700 * 2.1
    assert_close(run(onnx.load(tmp_path / "out/half.onnx"), feeds), expected, 4e-3)


def test_a_fully_masked_row_gives_no_nan(halve):
    body = f"""{LAYER} m = Cast<to = 1>(mask) gone = Sub("1.", m) bias = Mul(gone, "-3.4e38") s = Add(h, bias)
               p = Softmax(s) y = MatMul(p, "noise(2, 4, 4)")"""
    model = graph(21, f"{X}, int64[n, 4] mask", body)
    half, kept = halve(model, {**feeds_for(model, 2), "mask": np.array([[0, 0, 0, 0], [1, 1, 0, 0]])})
    assert set(kept) == {"Sub", "Mul", "Add", "Softmax"}
    assert "-3.4e+38" in kept["Mul"]
    assert operators(half).count("Cast") == 5


@pytest.mark.parametrize("scale", [0, 1e-3, 1000])
def test_a_spelled_out_norm_keeps_its_statistics(halve, scale):
    body = f"""{LAYER} s = Pow(h, "2.") m = ReduceMean(s, "[1]") e = Add(m, "1e-12") r = Sqrt(e) d = Div(h, r)
               y = Mul(d, "noise(2, 4)")"""
    model = graph(21, X, body)
    _, kept = halve(model, {"x": feeds_for(model, 3)["x"] * scale})
    assert set(kept) == {"Pow", "ReduceMean", "Add", "Sqrt", "Div"}


@pytest.mark.parametrize("source", ["h = Identity(x)", LAYER])
def test_a_spelled_out_layer_norm_loads_with_the_optimiser_on(halve, source):
    body = f"""{source} m = ReduceMean(h, "[-1]") d = Sub(h, m) s = Pow(d, "2.") v = ReduceMean(s, "[-1]")
               e = Add(v, "1e-5") r = Sqrt(e) z = Div(d, r) g = Mul(z, "noise(2, 4)") y = Add(g, "noise(3, 4)")"""
    _, kept = halve(graph(21, X, body))
    assert ("Mul" in kept) == (source != LAYER)


def test_an_output_that_is_expanded_to_nothing(halve):
    _, kept = halve(graph(21, "float[3, 1] x", 't = Relu(x) y = Expand(t, "[3, 0]")'))
    assert "Relu" not in kept


def test_a_scatter_that_adds(halve):
    _, kept = halve(graph(21, X, f'{LAYER} y = ScatterND<reduction = "add">(h, "[[0], [0]]", "ones(2, 4)")'))
    assert list(kept) == ["ScatterND"]


def test_sizes_are_computed_in_float32(halve):
    body = """s = Shape(x) f = Cast<to = 1>(s) g = Mul(f, "0.9999") r = Floor(g) e = Cast<to = 7>(r)
              t = Slice(x, "[0]", e) y = Relu(t)"""
    _, kept = halve(graph(21, "float[n] x", body), {"x": np.ones(4097, np.float32)})
    assert "decides" in kept["Mul"]
    assert "Relu" not in kept


def test_positions_stay_exact_until_their_cosine(halve):
    body = 'p = Cast<to = 1>(i) a = MatMul(p, "noise(1, 1, 4)") c = Cos(a) y = Mul(x, c)'
    model = graph(21, f"{X}, int64[n, 1] i", body)
    _, kept = halve(model, {**feeds_for(model, 2), "i": np.array([[4097], [100001]])})
    assert set(kept) == {"MatMul", "Cos"}


def test_resize_keeps_its_scales(halve):
    half, kept = halve(graph(21, X, f'{LAYER} y = Resize(h, "", "[1., 1.7499]")'))
    assert (weight_types(half), kept) == ({TensorProto.FLOAT, TensorProto.FLOAT16}, {})


def test_operators_without_a_float16_form(halve):
    _, kept = halve(graph(21, X, f"{LAYER} y = Celu(h)"))
    assert kept == {"Celu": "it has no float16 form"}


def test_a_transposed_batch_before_a_product_with_a_matrix(halve):
    body = 's = Squeeze(x, "[1]") t = Transpose<perm = [1, 0, 2]>(s) y = MatMul(t, "noise(1, 4, 4)")'
    _, kept = halve(graph(21, "float[n, 1, 2, 4] x", body), float16_interface=True)
    assert "crash" in kept["Transpose"]


def test_data_that_is_only_moved_is_not_cast(halve):
    half, _ = halve(graph(21, X, "t = Transpose(x) y = Concat<axis = 0>(t, t)"))
    assert "Cast" not in operators(half)


def test_casts_of_the_model_do_not_pair_up(halve):
    half, _ = halve(graph(21, "float16[n, 4] i", f"x = Cast<to = 1>(i) {LAYER} y = Cast<to = 10>(h)"))
    assert operators(half) == ["MatMul"]


def test_subgraphs_and_functions(halve):
    body = f"""{LAYER} y, all = Loop("3", "True", h) <body = b (int64 i, bool c, float[n, 4] v)
               => (bool d, float[n, 4] w, float[n, 4] e) {{
                   d = Identity(c) p = MatMul(v, "noise(2, 4, 4)") w = local.F(p, h) e = Neg(w) }}>"""
    model = graph(21, X, body, "float[n, 4] y, float[3, n, 4] all", "F (a, b) => (c) { t = Add(a, b) c = Tanh(t) }")
    half, kept = halve(model)
    assert (weight_types(half) & {TensorProto.FLOAT, TensorProto.FLOAT16}, list(kept)) == (
        {TensorProto.FLOAT16},
        ["Loop"],
    )


def test_a_mask_is_followed_out_of_a_branch(halve):
    body = f"""{LAYER} m = If(c) <then_branch = t () => (float[4] a) {{ a = Identity("-1e30 * ones(4)") }},
               else_branch = e () => (float[4] b) {{ b = Identity("0 * ones(4)") }}> s = Add(h, m) y = Softmax(s)"""
    model = graph(21, f"{X}, bool c", body)
    _, kept = halve(model, {**feeds_for(model, 2), "c": np.array(True)})
    assert "Softmax" in kept


def test_weights_of_ir_version_3_are_constants(halve):
    model = graph(8, "float[2] x, float[2] w = {1., 2.}", "y = Add(x, w)", "float[2] y")
    model.ir_version = 3
    half, _ = halve(model)
    assert weight_types(half) == {TensorProto.FLOAT16}
