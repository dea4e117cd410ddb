"""Constant folding: what is computed, what is left, how much the file grows, and large weights."""

import subprocess
import sys

import numpy as np
import onnx
import oracle
import pytest
import slicewise
from files import COMMAND, run, write
from onnx import numpy_helper

KIB = 1 << 10


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def build(nodes, inputs="", opset=21, **weights):
    model = oracle.parse(f"g ({inputs}) => () {{ {nodes} }}", opset)
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items())
    return model


def operators(model):
    return [node.op_type for node in model.graph.node if node.op_type not in ("Constant", "Identity")]


def outputs(model, optimize=False):
    session = oracle.load(model, expose=False, optimize=optimize)
    return list(oracle.run(session, oracle.feeds(model, {})).values())


def simplified(model, **options):
    """The result, which must be stable and give the model's outputs: with `exact`, their very bits."""
    result = slicewise.simplify(model, **options)
    assert slicewise.simplify(result, **options).SerializeToString() == result.SerializeToString()
    for optimize in False, True:
        for before, after in zip(outputs(model), outputs(result, optimize), strict=True):
            assert (before.dtype, before.shape) == (after.dtype, after.shape)
            if options.get("exact") or before.dtype.kind != "f":
                assert before.tobytes() == after.tobytes()
            else:
                tolerance = 2e-3 if before.dtype == np.float16 else 2e-5
                np.testing.assert_allclose(after, before, rtol=tolerance, atol=tolerance)
    return result


# Too many elements for inference to follow them. The large ones are computed only when they are written.
SMALL = {"a": noise(6, 5, 7), "b": noise(5, 1), "i": (noise(6, 5, 7) * 50).astype(np.int32)}
LARGE = {"a": noise(42, 50, 70), "b": noise(50, 1), "i": (noise(42, 50, 70) * 50).astype(np.int32)}

STREAMED = [
    "y = Transpose <perm = [2, 0, 1]> (a)",
    "y = Transpose <perm = [1, 0, 2]> (a)",
    't = Transpose (a)  r = Reshape (t, "[-1, 10]")  m = Mul (r, "0.3")  y = Transpose (m)',
    'y = Slice (a, "[-2, 1]", "[MIN, MAX]", "[2, 0]", "[-3, 2]")',
    "y, z = Split <axis = 2, num_outputs = 2> (a)",
    "c = Cast <to = 1> (i)  y = Concat <axis = 1> (a, c)",
    "c = Cast <to = 1> (i)  y = Concat <axis = 0> (c, a)",
    'y = Gather <axis = 1> (a, "[[4, -1], [0, 2]]")',
    't = Transpose (a)  y = Gather (t, "[4, -1]")',
    "d = Div (a, b)  s = Sub (b, d)  y = Max (s, b)",
    "m = Abs (a)  s = Sqrt (m)  y = Reciprocal (s)",
    'y = Pow (a, "2.0")',
    "c = Less (a, b)  y = Where (c, b, a)",
    'y = Clip (a, "-0.5", "0.25")',
    'm = Mul (a, "20.0")  y = Cast <to = 3> (m)',
    'm = Mul (i, "int32(123456789)")  y = Div (m, "int32(-7)")',
    'y = Mod (i, "int32(-7)")',
    'y = Mod <fmod = 1> (a, "0.3")',
    "y = Cast <to = 2> (i)",
    'y = ReduceMax (a, "[0, 2]")',
    'y = ReduceSum (i, "[1]")',
]
EXACT = [
    'y = Tile (a, "[2, 1, 3]")',
    'y = Expand (b, "[3, 1, 40]")',
    'y = Pad (a, "[1, 0, -2, 0, 2, 1]", "7.0")',
    'y = Pad <mode = "reflect"> (a, "[0, 2, 3, 0, 1, 6]")',
    'y = Trilu <upper = 0> (a, "-1")',
    'y = GatherND <batch_dims = 1> (a, "[[0], [1], [2], [3], [4], [-1]]")',
    'u = Mul (a, a)  v = Slice (u, "[0]", "[2]")  y = ScatterND (a, "[[4], [-5]]", v)',
    'y = OneHot <axis = 1> ("[[1, -1, 9]]", "50", "[0.5, 2.0]")',
    'c = Greater (a, "1.0")  y = NonZero (c)',
    "y = ArgMin <axis = 1> (a)",
    'm = Abs (i)  f = Cast <to = 1> (m)  s = CumSum <reverse = 1> (f, "1")  y = Less (s, "90.0")',
    'c = Expand ("0.25", "[40]")  s = ReduceSum (c)  y = Floor (s)',
    'y = CumSum <exclusive = 1> (a, "0")',
    'y = CumSum <reverse = 1> (a, "-1")',
    'r = Range ("0.0", "99.0", "0.5")  y = Floor (r)',
    'y = Resize <nearest_mode = "floor", coordinate_transformation_mode = "asymmetric"> (a, , "[1.0, 2.0, 3.0]")',
    'y = Resize (a, , , "[6, 8, 4]")',
]
IMAGE = 'x = Reshape (a, "[1, 3, 10, 7]")  '
ROUNDED = [
    "y = Sin (a)",
    "y = Erf (a)",
    "y = Sum (a, b, a)",
    "y = Cast <to = 10> (a)",
    'y = ReduceL2 (a, "[1]")',
    "y = Softmax <axis = 1> (a)",
    "t = Transpose <perm = [0, 2, 1]> (a)  y = MatMul (t, b)",
    'y = Einsum <equation = "ijk,jl->lki"> (a, b)',
    'y = LayerNormalization (a, "float32(ones(7))")',
    'r = Range ("0.0", "2.0", "0.1")  y = Sin (r)',
    IMAGE + 'w = Reshape (a, "[35, 1, 2, 3]")  k = Slice (w, "[0]", "[6]")'
    "  y = Conv <group = 3, strides = [2, 1], dilations = [1, 2], pads = [1, 0, 2, 1]> (x, k)",
    *(
        IMAGE + f'y = Resize <mode = "{mode}", coordinate_transformation_mode = "{coordinates}", {more}> (x, , {to})'
        for mode, coordinates, more, to in [
            ("linear", "half_pixel", "antialias = 0", ', "[1, 3, 4, 12]"'),
            ("linear", "align_corners", "antialias = 0", ', "[1, 3, 13, 3]"'),
            ("linear", "asymmetric", "antialias = 0", '"[1.0, 1.0, 1.75, 0.6]"'),
            ("cubic", "pytorch_half_pixel", "antialias = 0", '"[1.0, 1.0, 0.41, 2.3]"'),
            ("cubic", "half_pixel", "exclude_outside = 1", ', "[1, 3, 4, 12]"'),
            ("linear", "half_pixel", "antialias = 1", ', "[1, 3, 4, 12]"'),
            ("cubic", "half_pixel", "antialias = 1", ', "[1, 3, 4, 12]"'),
        ]
    ),
]


@pytest.mark.parametrize("nodes", STREAMED + EXACT)
def test_exact_folds_keep_every_bit(nodes):
    assert operators(simplified(build(nodes, **SMALL), exact=True)) == []


@pytest.mark.parametrize("nodes", STREAMED)
def test_large_weights_fold(nodes):
    assert operators(simplified(build(nodes, **LARGE), exact=True)) == []


@pytest.mark.parametrize("nodes", ROUNDED)
def test_rounded_results_fold_unless_exact(nodes):
    model = build(nodes, **SMALL)
    assert operators(simplified(model)) == []
    assert model.graph.node[-1].op_type in operators(slicewise.simplify(model, exact=True))


def test_a_rounded_value_decides_no_index():
    nodes = 'l = Log (p)  d = Div (l, "0.6931472")  k = Cast <to = 7> (d)  y = Gather (x, k)'
    model = build(nodes, "float[9] x", p=np.arange(1, 257, dtype=np.float32))
    assert operators(simplified(model)) == ["Log", "Div", "Cast", "Gather"]


@pytest.mark.parametrize(
    ("nodes", "why"),
    [
        ("k = Cast <to = 7> (i)  y = Gather (a, k)", "out of range"),
        ("y = Div (i, i)", "by zero"),
        ('m = Mul (a, "1e30")  y = Cast <to = 6> (m)', "undefined"),
        ("s = Sqrt (a)  y = Cast <to = 7> (s)", "undefined"),
        ("s = Sqrt (a)  y = Max (s, b)", "NaN"),
        ('m = Mul (a, "1e30")  y = Cast <to = 10> (m)', "overflows 16 bits"),
        ('y = ReduceProd (i, "[0, 1]")', "overflow"),
        ('v = Slice (a, "[0]", "[2]")  y = ScatterND (a, "[[1], [1]]", v)', "twice"),
        (
            (
                'y = Resize <nearest_mode = "floor", coordinate_transformation_mode = "half_pixel_symmetric">'
                ' (a, , , "[2, 5, 7]")'
            ),
            "which element is nearest",
        ),
        ("y = RandomUniformLike (a)", "random"),
        ('y = DequantizeLinear (i, "0.5")', "quantised"),
        ('y = Tile (a, "[9, 9, 9]")', "fold limit"),
        ('c = ConstantOfShape ("[1000000, 1000000]")  y = ReduceMax (c)', "too long"),
    ],
)
def test_what_is_left_says_why(nodes, why, tmp_path):
    model = build(nodes, **SMALL)
    done = run("simplify", write(tmp_path / "in.onnx", model), "-o", tmp_path / "out.onnx", "--explain", "y")
    [line] = [line for line in done.stdout.decode().splitlines() if "constant-folding" in line and why in line]
    assert model.graph.node[-1].op_type in operators(onnx.load(tmp_path / "out.onnx")), line


def test_a_small_result_folds_through_large_ones():
    nodes = 'c = Expand (b, "[300, 5, 300]")  t = Trilu (c)  m = Mul (t, t)  y = ReduceMax (m, "[0, 2]")'
    assert operators(simplified(build(nodes, **SMALL))) == []


def test_results_that_share_operands_take_linear_time():
    nodes = "  ".join(f"t{i + 1} = Add (t{i}, t{i})" for i in range(60))
    assert operators(simplified(build(nodes, t0=noise(20 * KIB)))) == []


def test_a_weight_is_not_widened_or_doubled():
    widened = build("w = Cast <to = 1> (q)  y = MatMul (x, w)", "float[1, 200] x", q=np.ones((200, 200), np.int8))
    assert operators(simplified(widened)) == ["Cast", "MatMul"]
    shared = build("t = Transpose (w)  y = Add (x, t)  z = Sub (x, w)", "float[200, 200] x", w=noise(200, 200))
    assert "Transpose" in operators(simplified(shared))


@pytest.mark.parametrize(("limit", "left"), [(64 * KIB, []), (32 * KIB, ["Range"])])
def test_the_limit_is_for_each_tensor(limit, left):
    assert operators(simplified(build('y = Range ("0", "8192", "1")'), fold_limit=limit)) == left


def test_the_file_has_a_budget():
    model = build("  ".join(f'y{i} = Range ("{i}", "{8000 + i}", "1")' for i in range(10)))
    assert operators(simplified(model)) == ["Range"] * 7
    assert operators(simplified(simplified(model), fold_limit=256 * KIB)) == []


def test_constants_in_any_spelling_fold():
    nodes = f"c = Constant <value_ints = {list(range(200))}> ()  k = Constant <value_int = 3> ()  y = Mul (c, k)"
    assert operators(simplified(build(nodes))) == []


def test_an_initializer_that_can_be_fed_is_no_constant():
    assert operators(slicewise.simplify(build("y = Sin (a)", "float[6, 5, 7] a", **SMALL))) == ["Sin"]


def test_external_weights_stream(tmp_path):
    """The file is sparse, so only its marked rows take room."""
    rows, columns = 3000, 8192
    marked = {row: noise(row + 1, columns)[0] for row in (0, 5)} | {rows - 1: noise(columns)}
    with open(tmp_path / "in.data", "wb") as data:
        for row, values in marked.items():
            data.seek(row * values.nbytes)
            data.write(values.tobytes())
    model = build("t = Transpose (w)  y = Add (x, t)", f"float[{columns}, {rows}] x")
    weight = model.graph.initializer.add(name="w", dims=[rows, columns], data_type=1, data_location=1)
    weight.external_data.add(key="location", value="in.data")
    command = [COMMAND, "simplify", write(tmp_path / "in.onnx", model), "-o", tmp_path / "out.onnx"]
    assert peak_bytes(command) < rows * columns * 4 * 0.7
    result = onnx.load(tmp_path / "out.onnx")
    assert operators(result) == ["Add"]
    found = numpy_helper.to_array(result.graph.initializer[0])
    assert np.count_nonzero(found) == len(marked) * columns
    for row, values in marked.items():
        assert np.array_equal(found[:, row], values)


def peak_bytes(command):
    """A child's peak starts at its parent's, so a small process stands between."""
    script = "import resource as r, subprocess, sys; subprocess.check_output(sys.argv[1:]); print(r.getrusage(-1)[2])"
    return int(subprocess.check_output([sys.executable, "-c", script, *command])) * KIB
