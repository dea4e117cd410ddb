"""verify accepts what only rounds otherwise, and catches every other change."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
import slicewise as sw
from slicewise.verify._outputs import Comparison
from slicewise.verify._runner import Tolerance

VECTOR = "(float[n] x) => (float[m] y)"


def model(body, signature=VECTOR, **constants):
    result = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> g {signature} {{ {body} }}')
    result.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), k) for k, v in constants.items())
    return result


def verify(a, b, **keywords):
    return sw.verify(a, b, **{"optimization": "none", **keywords})


def command(folder, a, b, *arguments):
    onnx.save(a, folder / "a.onnx")
    onnx.save(b, folder / "b.onnx")
    words = [sys.executable, "-m", "slicewise.verify", "a.onnx", "b.onnx", *arguments]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)


def difference(a, b):
    return Comparison({"y": a}, {"y": b}, Tolerance(1e-4, 0)).difference()


@pytest.mark.parametrize("masked", [1, 1000])
@pytest.mark.parametrize("mask", [-1e9, -np.inf, np.nan])
def test_a_mask_hides_nothing(mask, masked):
    a, b = (np.float32([x, *[mask] * masked]) for x in (1e-6, -1e-6))
    assert difference(a, a) is None
    assert difference(a, b).startswith("'y'[0] is -1e-06, not 1e-06, off by 2e-06")


def test_each_channel_has_its_own_scale():
    boxes = np.random.default_rng(0).uniform(0.5, 1, (100, 5)) * [600, 600, 600, 600, 0.01]
    assert difference(boxes, boxes * (1 + 1e-6)) is None
    assert ", 4] is" in difference(boxes, boxes * [1, 1, 1, 1, 1.01])


def test_a_sum_that_cancels_is_judged_by_its_neighbours():
    a = np.append(np.random.default_rng(0).normal(0, 1000, 99), 0)
    assert difference(a, a + 1e-3) is None


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (np.float32([1]), np.float32([np.nan])),
        (np.float32([np.inf]), np.float32([-np.inf])),
        (np.array(1, np.float32), np.array(2, np.float32)),
        (np.int64([2**62]), np.int64([2**62 + 1])),
        (np.int64([1]), np.int32([1])),
        (np.zeros((0, 2)), np.zeros((2, 0))),
        (np.array(["a"], object), np.array(["b"], object)),
        ([np.ones(1)], [np.ones(1), np.ones(1)]),
        ([{1: 0.5}], [{2: 0.5}]),
        ([], None),
    ],
)
def test_outputs_of_every_kind(a, b):
    assert difference(a, a) is None
    assert difference(a, b)
    assert difference(b, a)


@pytest.mark.parametrize(
    ("a", "b", "signature"),
    [
        ("y = Relu (x)", "six = Constant <value_float = 6.0> () r = Relu (x) y = Min (r, six)", VECTOR),
        ("y = Identity (x)", "k = Constant <value_float = 1.001> () y = Mul (x, k)", VECTOR),
        ("y = Identity (x)", "y = Mul (x, x)", "(int64[n] x) => (int64[n] y)"),
        ("y = ArgMax (x)", "y = ArgMin (x)", "(float[n] x) => (int64[1] y)"),
        ("y = Floor (x)", "y = Round (x)", VECTOR),
        ("y = Tanh (x)", "y = Sin (x)", "(float16[n] x) => (float16[n] y)"),
    ],
)
def test_a_real_change_is_caught(a, b, signature):
    assert verify(model(a, signature), model(b, signature)).differences


def test_batch_normalization_may_fold_into_a_convolution():
    generator = np.random.default_rng(0)
    w = generator.normal(0, 30, (8, 8, 3, 3)).astype(np.float32)
    scale, bias, mean, variance = generator.uniform(0.5, 2, (4, 8)).astype(np.float32)
    signature = "(float[1, 8, h, 16] x) => (float[1, 8, k, 14] y)"
    body = "c = Conv (x, w) t = BatchNormalization (c, s, b, m, v) y = Relu (t)"
    original = model(body, signature, w=w, s=scale, b=bias, m=mean, v=variance)

    def folded(epsilon):
        factor = scale / np.sqrt(variance + epsilon)
        return model(
            "t = Conv (x, w, b) y = Relu (t)", signature, w=w * factor[:, None, None, None], b=bias - mean * factor
        )

    assert sw.verify(original, folded(1e-5))
    assert not verify(original, folded(1e-5), tolerance=0)
    assert not verify(original, folded(1e-2))


def test_a_conversion_to_float16_is_rounding():
    w = np.random.default_rng(0).normal(0, 0.2, (64, 64)).astype(np.float32)
    signature = "(float[n, 64] x) => (float[n, 64] y, int64[n, 1] best)"
    tail = "y = Softmax (t) best = ArgMax <axis = 1> (t)"
    half = "h = Cast <to = 10> (x) p = MatMul (h, w) t = Cast <to = 1> (p) "
    a, b = model("t = MatMul (x, w) " + tail, signature, w=w), model(half + tail, signature, w=w.astype(np.float16))
    assert verify(a, b)
    assert not verify(a, b, tolerance=1e-6)


def test_float16_has_few_digits_near_zero():
    start = "k = Constant <value_float = 1e-6> () "
    through_half = "t = Mul (x, k) h = Cast <to = 10> (t) r = Neg (h) f = Cast <to = 1> (r) y = Neg (f)"
    assert verify(model(start + "y = Mul (x, k)"), model(start + through_half))


NOISE = "{0} = RandomNormalLike (x) {1} = RandomNormalLike (x) y = Sub ({0}, {2})"


def test_random_nodes_are_seeded_alike():
    a = model(NOISE.format("p", "q", "q"))
    assert verify(a, model("unused = Neg (x) " + NOISE.format("r", "s", "s")))
    assert verify(a, model(NOISE.format("p", "q", "p"))).differences


@pytest.mark.parametrize(
    ("body", "signature"),
    [
        ("r = RandomNormalLike (x) p = Relu (r) y = NonZero (p)", "(float[n] x) => (int64[1, k] y)"),
        ("y = ConcatFromSequence <axis = 0> (x)", "(seq(float[n]) x) => (float[m] y)"),
        ("y = Relu (x)", "(float[] x) => (float[] y)"),
        ("y = Div (x, x)", "(int32[n] x) => (int32[n] y)"),
    ],
)
def test_a_model_agrees_with_itself(body, signature):
    result = verify(model(body, signature), model(body, signature))
    assert result
    assert result.agreed


def test_a_model_that_needs_particular_values(tmp_path):
    signature = "(float[7, 11] x, int64[1] s) => (float[m] y)"
    body = "k = Constant <value_ints = [70]> () t = Sub (s, k) y = Reshape (x, t)"
    a, b = model(body, signature), model("unused = Neg (x) " + body, signature)
    assert verify(a, a)
    assert not verify(a, b)
    np.savez(tmp_path / "real.npz", s=[147])
    assert (
        command(tmp_path, a, b, "--inputs", "real.npz", "--tolerance", "0", "--optimization", "basic").returncode == 0
    )


def test_overridable_initializers_are_fed():
    signature = "(float[n] x, float k) => (float[n] y)"
    a = model("y = Mul (x, k)", signature, k=np.float32(1))
    assert "'k' overridden" in repr(verify(a, model("y = Identity (x)", signature, k=np.float32(1))))
    assert not verify(a, model("y = Identity (x)"))
    assert verify(a, model("y = Identity (x)"), constant_initializers=True)


@pytest.mark.parametrize("limit", [{"set": "n=2"}, {"assume": "n <= 100"}, {"assume": "n <= 100000000"}])
def test_the_second_model_must_accept_every_size(limit):
    a = model("y = Relu (x)")
    b = sw.infer(a, **limit)
    assert "only the second model" in repr(verify(a, b))
    assert verify(a, b, **limit)


def test_a_requirement_of_the_second_model_is_tried():
    body = "n = Shape (x) z = Constant <value_ints = [0]> () t = Slice (table, z, n) y = Add (x, t)"
    result = verify(model("y = Identity (x)"), model(body, table=np.zeros(500, np.float32)))
    assert [sizes["n"] > 500 for sizes, _ in result.differences] == [True]


def test_exit_status(tmp_path):
    good, unloadable = model("y = Relu (x)"), model("y = Not (x)")
    assert command(tmp_path, good, unloadable).returncode == 1
    assert command(tmp_path, good, good, "--inputs", "a.onnx").returncode == 2


def test_external_data_needs_a_path(tmp_path):
    path = tmp_path / "a.onnx"
    body = "r = RandomNormalLike (w) t = Add (r, w) y = Concat <axis = 0> (x, t)"
    onnx.save(model(body, w=np.ones(999, np.float32)), path, save_as_external_data=True)
    assert verify(path, onnx.load(path)).agreed
    with pytest.raises(sw.InputError, match="second model keeps 'w' in external data"):
        verify(path, onnx.load(path, load_external_data=False))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"inputs": {"z": [1]}}, "no input 'z'"),
        ({"inputs": {"x": ["a"]}}, "cannot hold"),
        ({"inputs": "missing.npz"}, "cannot read"),
        ({"tolerance": -1}, "tolerance"),
        ({"optimization": "most"}, "none, basic"),
    ],
)
def test_bad_arguments(keywords, message):
    with pytest.raises(sw.InputError, match=message):
        verify(model("y = Relu (x)"), model("y = Relu (x)"), **keywords)


def test_a_model_made_for_non_empty_inputs():
    a = model("y = Relu (x)")
    b = sw.simplify(a, non_empty=True)
    assert [sizes for sizes, _ in verify(a, b).differences] == [{"n": 0}]
    assert verify(a, b, non_empty=True)
