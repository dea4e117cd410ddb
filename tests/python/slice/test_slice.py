"""slicewise.Slice and `slicewise slice`, against NumPy, onnxruntime and the dialects' written definitions."""

import itertools
import json
import random
import re
import shutil
import subprocess

import numpy as np
import onnx_operators
import pytest
import slicewise as sw
from hypothesis import given, settings
from hypothesis import strategies as st
from slice_cases import (
    MAX,
    MIN,
    SIZES,
    STEPS,
    along,
    calls,
    check_reader,
    check_writer,
    evaluate,
    grid_keys,
    holds,
    list_cases,
    numbered,
    outcome,
    pick,
    plain,
    random_key,
    random_keys,
)
from slicewise import Slice

FEW_BOUNDS = (-6, -3, -1, 0, 2, 5, MAX, MIN)
CASES = [*grid_keys(FEW_BOUNDS), *random_keys(150)]
RANGES = list(itertools.starmap(slice, itertools.product((None, -3, -1, 1, 4), (None, -2, 0, 3), (1, 2, -1, -3))))
PAIRS = random.Random(0).sample(list(itertools.product(RANGES, repeat=2)), 600)
# Past every bound of RANGES by more than a period of their steps.
MANY_SIZES = range(24)


@pytest.mark.parametrize(
    ("key", "shape", "assume", "expected"),
    [
        ("[20:0:-1, 10:0:-3, 4:1:-2]", (20, 10, 5), None, (19, 3, 2)),
        ("[200:0:-1, 10:0:-3, 100:1:-5]", (20, 10, 5), None, (19, 3, 1)),
        ("[-21:1:1000, -11:1:1000, -6:1:1000]", (20, 10, 5), None, (1, 1, 1)),
        ("[:, -1, :]", ("a", "b", "c"), None, ("a", "c")),
        ("[1:3, 0:2, 2:4]", ("a", "b", "c"), ["a >= 3", "b >= 2", "c >= 4"], (2, 2, 2)),
        ("[2:-2]", ("a", "b", "c"), None, ("max(a - 4, 0)", "b", "c")),
        ("1:-1, ..., ::-2", ("n", 3, "m"), "n >= 2", ("n - 2", 3, "(m + 1)//2")),
        ("1:n-1, ..., ::-2", ("n", 3, "m"), "n >= 2", ("n - 2", 3, "(m + 1)//2")),
        ("x[0]", (4,), None, ()),
    ],
)
def test_named_shapes(key, shape, assume, expected):
    assert list(map(str, Slice(key).shape(shape, assume))) == list(map(str, expected))


@pytest.mark.parametrize("key", ["1:3", "1:8:3", "-3:3", "2:-2", "1:3, 0:2, 2:4", ":, -1, :"])
def test_named_keys_are_exact(key):
    shape, conditions = Slice(key).shape(["a", "b", "c"]), Slice(key).conditions(["a", "b", "c"])
    assert conditions == (["b >= 1"] if key == ":, -1, :" else [])
    for a, b, c in itertools.product(range(12), SIZES, SIZES):
        if holds(conditions, sizes := {"a": a, "b": b, "c": c}):
            assert evaluate(shape, sizes) == eval(f"x[{key}]", {"x": np.empty((a, b, c))}).shape


def test_named_dialect_examples():
    masked = Slice.from_tensorflow([0, 2, 0], [0, 0, 0], [1, 1, 1], begin_mask=5, end_mask=7)
    assert str(masked.shape([1, "S - 2", 16], assume="S >= 4")) == "(1, S - 4, 16)"
    for end, read in itertools.product((MIN, MIN + 1), (Slice.from_tensorflow, Slice.from_tract)):
        assert read([-1], [end], [-1]).values(range(4)) == (3, 2, 1, 0)
        assert Slice.from_onnx([-1], [end], steps=[-1]).values(range(4)) == (3, 2, 1, 0)
    assert Slice.from_tensorflow([1], [2], shrink_axis_mask=1).shape([4]) == ()
    assert Slice.from_paddle([0], [1], [2], decrease_axis=[0]).shape([4]) == ()
    for dim, start, expected in ((-1, 1, np.s_[..., 1:3]), (-2, -2, np.s_[:, :, 2:]), (-4, -2, ...)):
        assert Slice.from_torch_narrow(dim, start, 2).equals(expected, (2, 3, 4, 5))


# Keys.


def test_keys_and_their_text():
    for shape, key in [*CASES, *random_keys(1000, seed=1)]:
        x, sizes = numbered(shape), dict(zip("abcd", shape, strict=False))
        for sliced in (Slice(key), Slice(str(Slice(key))), Slice(f"[{Slice(key)}]")):
            assert plain(pick(x, sliced)) == plain(x[key])
        assert sliced.shape(shape) == evaluate(sliced.shape(list(sizes)), sizes) == x[key].shape
        assert plain(x[evaluate(sliced.key(list(sizes)), sizes)]) == plain(x[key])


@pytest.mark.parametrize("key", ["i:j", "i:j:k", "::k", "i::-2", ":j:3", "i", "n - i:", "1:n-1", "n//2", "-n:i:-1"])
def test_symbolic_bounds_and_steps(key):
    sliced = Slice(key)
    shape, conditions, canonical = sliced.shape(["n"]), sliced.conditions(["n"]), sliced.key(["n"])
    for n, i, j, k in itertools.product(SIZES, range(-7, 8), range(-7, 8) if "j" in key else [0], (0, *STEPS)):
        x, sizes = numbered((n,)), {"n": n, "i": i, "j": j, "k": k}
        expected = outcome((IndexError, ValueError), eval, f"x[{key}]", {"x": x}, sizes)
        assert holds(conditions, sizes) == (expected != "error"), sizes
        if expected != "error":
            assert (evaluate(shape, sizes), plain(x[evaluate(canonical, sizes)])) == (expected[0], expected), sizes


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**31 - 1), st.none() | st.integers(), st.none() | st.integers(), st.integers().filter(bool))
def test_large_numbers(size, start, stop, step):
    sliced, expected = Slice(slice(start, stop, step)), (len(range(size)[start:stop:step]),)
    assert sliced.shape([size]) == evaluate(sliced.shape(["n"]), {"n": size}) == expected


# Questions.


def test_questions_on_constant_shapes():
    rng = random.Random(0)
    for shape, key in [*CASES[::7], *random_keys(700, seed=2)]:
        x, sliced, other = numbered(shape), Slice(key), random_key(rng, shape)
        y = np.asarray(x[key])
        assert sliced.is_empty(shape) == (y.size == 0)
        assert sliced.is_identity(shape) == (plain(y) == plain(x))
        assert sliced.equals(other, shape) == (plain(y) == plain(x[other]))
        assert sliced.is_disjoint(other, shape) == (np.intersect1d(y, x[other]).size == 0)
        offset, strides = sliced.view(shape)
        assert [offset + np.dot(strides, index) for index in np.ndindex(y.shape)] == y.ravel().tolist()
        following = random_key(rng, y.shape)
        composed = calls(sliced.then(following, shape).to_numpy(shape), {})
        assert plain(eval("x" + "".join(f"[{each['key']}]" for _, each in composed))) == plain(y[following])
        chain = sliced.to_chain(shape)
        assert Slice.from_chain(chain, shape).equals(sliced, shape)
        for link in chain:
            assert len(link.to_chain(x.shape)) <= 1
            x = pick(x, link)
        assert plain(x) == plain(y)


def test_questions_on_symbolic_shapes():
    axes = [range(size) for size in MANY_SIZES]
    for first, second in PAIRS:
        sliced, composed = Slice(first), Slice(first).then(second, ["n"])
        key, (offset, (stride,)) = composed.key(["n"]), composed.view(["n"], ["s"])
        for axis in axes:
            expected, sizes = axis[first][second], {"n": len(axis), "s": 3}
            assert axis[evaluate(key[0], sizes)] == expected, (first, second)
            assert not expected or evaluate(offset, sizes) == 3 * expected[0]
            assert len(expected) < 2 or evaluate(stride, sizes) == 3 * expected.step
        assert composed.is_empty(["n"]) == (not any(axis[first][second] for axis in axes)), (first, second)
        assert composed.is_identity(["n"]) == all(axis[first][second] == axis for axis in axes), (first, second)
        assert sliced.equals(second, ["n"]) == all(axis[first] == axis[second] for axis in axes), (first, second)
        is_disjoint = all(set(axis[first]).isdisjoint(axis[second]) for axis in axes)
        assert sliced.is_disjoint(second, ["n"]) <= is_disjoint, (first, second)
    assert Slice(":k").is_disjoint("k:", ["n"]) and Slice("::2").is_disjoint("1::2", ["n"])
    assert Slice(":4").is_identity(["n"], assume="n <= 4") and not Slice(":4").is_identity(["n"])


def test_composition_keeps_its_conditions():
    composed = Slice("2:").then(-1, ["n"])
    assert [holds(composed.conditions(["n"]), {"n": n}) for n in SIZES] == [n >= 3 for n in SIZES]


def test_values():
    vector = ["b", 3, "h + 1", "w"]
    for key in [*RANGES, 0, -2]:
        assert str(Slice(key).values(vector)) == str(tuple(vector)[key]).replace("'", "")


def test_infer_output():
    assert Slice("1:, 0").infer_output("float16") == ("float16", None)
    assert str(Slice("1:, 0, None, :0").infer_output(int, [None, None, None, "n", 4])[1]) == "(None, 1, 0, n, 4)"


def test_infer_input():
    for key, count in itertools.product(RANGES, range(4)):
        sizes = [size for size in range(40) if len(range(size)[key]) == count]
        if not sizes:
            with pytest.raises(sw.InputError, match="no input gives"):
                Slice(key).infer_input([count, "m"])
            continue
        facts = Slice(key).infer_input([count, "m"])
        assert facts.shape[1] == "m" and (facts.shape[0] is None or [facts.shape[0]] == sizes), (key, count)
        assert facts.least[0] <= sizes[0] and (facts.most[0] is None or facts.most[0] >= sizes[-1]), (key, count)
    for key in RANGES:
        facts = Slice(key).infer_input(["k"])
        for size in MANY_SIZES:
            least, most = evaluate([*facts.least, *facts.most], {"k": len(range(size)[key])})
            assert least <= size and (most is None or size <= most), key
    facts = Slice("2:, 3, None, ::2").infer_input([5, 1, 3, None])
    assert (facts.shape, facts.least, facts.most) == ([7, None, None, None], [7, 4, 5, 0], [7, None, 6, None])


# Dialects. Each operator's written definition, in NumPy.


def by_axis(x, starts, stops, steps, axes, rule=lambda size, *bounds: range(size)[slice(*bounds)]):
    for axis, *bounds in zip(axes or range(len(starts)), starts, stops, steps or [1] * len(starts), strict=True):
        indices = rule(x.shape[axis], *bounds)
        if indices and not (0 <= indices[0] < x.shape[axis] and 0 <= indices[-1] < x.shape[axis]):
            raise IndexError(indices)
        x = x.take(np.array(indices, int), axis) if indices else along(x, axis, slice(0))
    return x


def counted(size, start, count, step):
    assert count >= 0
    return range(start, start + count * step, step)


def inside(size, start, stop, step):
    assert 0 <= start <= stop <= size and step > 0
    return range(start, stop, step)


def not_reversed(size, start, stop, step):
    indices = range(size)[start:stop:step]
    assert (indices.stop - indices.start) * step >= 0
    return indices


def onnx_clamp(size, start, stop, step):
    return range(size)[max(start, -size) : stop : step]


def old_paddle(size, start, stop, step):
    start = max(start + size, 0) if start < 0 else start
    stop = -1 if stop == -1 and step < 0 else max(stop + size, 0) if stop < 0 else stop
    assert (stop - start) * step >= 0
    return range(size)[start : None if stop < 0 else stop : step]


def masked(x, begin, end, strides, **masks):
    def item(i):
        on = {name for name, mask in masks.items() if (mask[i] if isinstance(mask, list) else mask >> i & 1)}
        if on & {"new_axis_mask", "shrink_axis_mask"}:
            return None if "new_axis_mask" in on else begin[i]
        return slice(None if "begin_mask" in on else begin[i], None if "end_mask" in on else end[i], strides[i])

    return x[tuple(map(item, range(len(begin))))]


def forward(x, dim, start, step, end=None, stop=None):
    assert step > 0
    return along(x, dim, slice(start, stop if end is None else end, step))


def relay(x, begin, end, strides=None, axes=None, slice_mode="end"):
    strides = [] if slice_mode == "size" else strides or []
    length = max(len(begin), len(end), len(strides))
    strides = strides + [1] * (length - len(strides))
    begin = begin + [0 if step > 0 else MAX for step in strides[len(begin) :]]
    if slice_mode == "size":
        end = [MAX if size < 0 else start + size for start, size in zip(begin, end, strict=False)]
    end = end + [MAX if step > 0 else 0 for step in strides[len(end) :]]
    return by_axis(x, begin, end, strides, axes, not_reversed)


def tensorrt(x, start, size, stride, axes=None):
    return by_axis(x, start, size, stride, axes, counted)


def tensorflow_slice(x, begin, size):
    stops = [whole if n == -1 else start + n for start, n, whole in zip(begin, size, x.shape, strict=True)]
    return by_axis(x, begin, stops, None, None, inside)


def paddle(x, axes, starts, ends, strides=None, infer_flags=None, decrease_axis=()):
    return by_axis(x, starts, ends, strides, axes).squeeze(tuple(decrease_axis))


def stablehlo(x, start_indices, limit_indices, strides):
    assert len(strides) == x.ndim
    return by_axis(x, start_indices, limit_indices, strides, None, inside)


def with_axes(function):
    return lambda x, **arguments: function(x, tuple(np.atleast_1d(*arguments.values())))


RESHAPING = {
    **dict.fromkeys(["Squeeze", "squeeze", "RmDims"], with_axes(np.squeeze)),
    **dict.fromkeys(["Unsqueeze", "unsqueeze", "expand_dims", "AddDims"], with_axes(np.expand_dims)),
    **dict.fromkeys(["Reshape", "reshape", "dynamic_reshape", "view"], with_axes(np.reshape)),
    **dict.fromkeys(["flip", "reverse"], with_axes(np.flip)),
    "Gather": lambda x, indices, axis: x.take(np.array(indices, int), axis),
    "IShuffleLayer": lambda x, reshape_dims, zero_is_placeholder: x.reshape(reshape_dims),
}
ONNX = {"Slice": ("onnx", lambda x, starts, ends, axes, steps=None: by_axis(x, starts, ends, steps, axes, onnx_clamp))}
TENSORFLOW = {"StridedSlice": ("tensorflow", masked), "Slice": ("tensorflow_slice", tensorflow_slice)}
PADDLE = {"slice": ("paddle", paddle), "strided_slice": ("paddle_strided", paddle)}
TORCH = {
    "slice": ("torch", forward),
    "slice_tensor": ("slice_tensor", forward),
    "narrow": ("torch_narrow", lambda x, dim, start, length: by_axis(x, [start], [start + length], [1], [dim], inside)),
    "select": ("torch_select", lambda x, dim, index: along(x, dim, index)),
    "flip": ("torch_flip", RESHAPING["flip"]),
}
# For each writer, the reader and the definition of each slicing operator that it emits.
WRITERS = {
    **dict.fromkeys(["onnx", "onnx_attributes"], ONNX),
    "onnx_split": ONNX
    | {"Split": ("onnx_split", lambda x, split, axis, output: np.split(x, np.cumsum(split), axis)[output])},
    **dict.fromkeys(["tensorflow", "tensorflow_slice"], TENSORFLOW),
    "tflite": {"STRIDED_SLICE": ("tflite", masked)},
    **dict.fromkeys(["torch", "torch_narrow", "slice_tensor"], TORCH),
    **dict.fromkeys(["paddle", "paddle_strided"], PADDLE),
    "paddle_strided_legacy": {
        "strided_slice": (
            "paddle_strided_legacy",
            lambda x, axes, starts, ends, strides: by_axis(x, starts, ends, strides, axes, old_paddle),
        )
    },
    "relay": {"strided_slice": ("relay", relay)},
    "relax": {"strided_slice": ("relax", relay)},
    "tract": {"StridedSlice": ("tract", relay)},
    "openvino": {
        "Slice": ("openvino", lambda x, start, stop, step, axes: by_axis(x, start, stop, step, axes, onnx_clamp))
    },
    "openvino_strided": {"StridedSlice": ("openvino_strided", masked)},
    "stablehlo": dict.fromkeys(["slice", "real_dynamic_slice"], ("stablehlo", stablehlo)),
    "tensorrt": {"ISliceLayer": ("tensorrt", tensorrt)},
}


def read_back(reader, definition):
    def run(x, **arguments):
        y, output = definition(x, **arguments), arguments.pop("output", None)
        sliced = getattr(Slice, f"from_{reader}")(**arguments)
        assert plain(pick(x, sliced if output is None else sliced[output])) == plain(y)
        return y

    return run


@pytest.mark.parametrize("dialect", WRITERS)
def test_writers(dialect):
    operators = RESHAPING | {name: read_back(*entry) for name, entry in WRITERS[dialect].items()}
    check_writer(dialect, operators, CASES[::2], refuses=["symbolic"] if dialect == "onnx_attributes" else [])


@pytest.mark.parametrize("dialect", sorted(set(WRITERS) - {"onnx_attributes"}))
def test_writers_with_symbolic_bounds(dialect):
    operators = RESHAPING | {name: definition for name, (_, definition) in WRITERS[dialect].items()}
    for key in ("i:j", "i:j:-2", "i", "i::k", "i:j:-k"):
        operations = getattr(Slice(key), f"to_{dialect}")(["n"], assume="k >= 1")
        for n, i, j in itertools.product((0, 1, 4), (-6, -2, 0, 3, 5), (-6, -1, 0, 2, 5)):
            x, sizes = numbered((n,)), {"n": n, "i": i, "j": j, "k": 2}
            if (expected := outcome(IndexError, eval, f"x[{key}]", {"x": x}, sizes)) != "error":
                for name, arguments in calls(operations, sizes):
                    x = operators[name](x, **arguments)
                assert plain(x) == expected, (key, sizes, operations)


def test_shortest_sequences():
    for key, dialect, names in [
        (":", "onnx", []),
        ("::-1", "torch", ["flip"]),
        ("::-2", "torch", ["flip", "slice"]),
        (":, 1", "onnx", ["Gather"]),
        ("None, 1, ::-2", "tensorflow", ["StridedSlice"]),
        ("1, 2:", "paddle", ["slice"]),
    ]:
        assert [each.name for each in getattr(Slice(key), f"to_{dialect}")(["m", "n"])] == names


def test_open_ends_fit_int32_in_openvino():
    assert Slice("1:, ::-1").to_openvino(["m", "n"])[0].stop == [2**31 - 1, -(2**31)]


def test_old_paddle_walks_back_on_an_empty_axis():
    assert calls(Slice("::-2").to_paddle_strided_legacy(["n"]), {"n": 0})[0][1]["ends"] == [-1]


def test_reversed_range_is_empty_in_tract():
    assert Slice.from_tract([3], [-7]).shape([1]) == (0,)


def few_cases(names, **options):
    return list_cases(names, **{"near": (-6, -3, -1, 0, 1, 2, 5), "sentinels": (MAX, MIN), "count": 500} | options)


def test_reads_tensorrt():
    check_reader("tensorrt", few_cases("start size stride axes", counted=True), tensorrt)


def test_tensorrt_implicit_batch():
    (layer,) = Slice(":, 1:, ::2").to_tensorrt_implicit_batch(["b", 4, 5])
    assert layer.arguments == {"start": [1, 0], "size": [3, 3], "stride": [1, 2]}
    assert Slice.from_tensorrt_implicit_batch(**layer.arguments).equals(":, 1:, ::2", ["b", 4, 5])


@pytest.mark.parametrize("mode", ["end", "size"])
def test_reads_relay(mode):
    rng = random.Random(0)
    cases = list(few_cases("begin end strides axes", counted=mode == "size"))
    for shape, lists in list(few_cases("begin end strides -"))[-500:]:
        cases.append((shape, {name: column[: rng.randint(0, 4)] for name, column in lists.items()}))
    check_reader("relay", [(shape, {**lists, "slice_mode": mode}) for shape, lists in cases], relay)


def test_relay_text():
    for text in (
        "%1 = strided_slice(%0, begin=[0, 2], end=[4, -1], strides=[1, 1], axes=None);",
        '%1 = strided_slice(%0, begin=[1], end=[2], strides=[1], slice_mode="size", axes=[1]);',
    ):
        assert Slice.from_relay_text(text).to_relay_text() == text
    typed = (
        "%7 = strided_slice(%x, begin=[1i64], end=[3i64], strides=[1i64], axes=[1i64]) /* ty=Tensor[(4, 2), f32] */;"
    )
    assert Slice.from_relay_text(typed).equals(":, 1:3", [4, 5])
    assert Slice.from_relay_text("%1 = expand_dims(%0, axis=1, num_newaxis=2);").shape([3, 4]) == (3, 1, 1, 4)
    for shape, key in CASES[::3]:
        text = Slice(key).to_relay_text(shape)
        assert Slice.from_relay_text(text).equals(key, shape), text
        assert Slice.from_relay_text(text).to_relay_text(shape) == text


def test_onnxruntime():
    cases = [(shape, {**lists, "runtime": "onnxruntime"}) for shape, lists in few_cases("starts ends steps axes")]
    check_reader("onnx", cases, onnx_operators.run_slice)
    unless = [onnx_operators.last_piece_is_empty]
    check_reader("onnx_split", onnx_operators.split_cases(), onnx_operators.run_split, unless)
    for dialect in ("onnx", "onnx_split"):
        check_writer(dialect, onnx_operators.OPERATORS, CASES[::2])


def test_onnx_text_and_onnxruntime_disagree():
    for runtime, expected in (("spec", ()), ("onnxruntime", (2, 1, 0))):
        assert Slice.from_onnx([2], [MAX], steps=[-1], runtime=runtime).values(range(3)) == expected


def test_pieces_of_a_symbolic_axis():
    for count, n in itertools.product((1, 2, 3), range(9)):
        keys = [evaluate(piece.key(["n"]), {"n": n}) for piece in Slice.from_torch_tensor_split(count)]
        assert plain([numbered((n,))[key] for key in keys]) == plain(np.array_split(numbered((n,)), count))
    assert [str(piece.shape(["2*h"])) for piece in Slice.from_torch_chunk(["2*h"], 2)] == ["(h,)", "(h,)"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("Slice('::0')", "step is 0"),
        ("Slice.from_onnx([0], [1], steps=[0])", "steps is [0]"),
        ("Slice.from_tensorflow([0], [1], [0])", "strides is [0]"),
        ("Slice.from_torch(0, step=0)", "step is 0"),
        ("Slice.from_slice_tensor(0, step=0)", "step is 0"),
        ("Slice.from_onnx([0, 0], [1, 1], [1, 1])", "axes is [1, 1]"),
        ("Slice.from_onnx([0, 0], [1, 1], [1, -1]).shape([2, 3])", "axes=[1, -1]"),
        ("Slice.from_paddle([2], [0], [1]).shape([2, 3])", "axes=[2]"),
        ("Slice.from_torch_narrow(-3, 0, 1).shape([2, 3])", "dim=-3"),
        ("Slice.from_torch_flip([0, 0])", "dims is [0, 0]"),
        ("Slice.from_onnx([0, 0], [1])", "starts is [0, 0] and ends is [1]"),
        ("Slice.from_relax([0], [0], [1], [1, 1])", "strides is [1, 1]"),
        ("Slice('..., 0, ...')", "one ellipsis ('...'), not 2"),
        ("Slice.from_tensorflow([0, 0], [0, 0], ellipsis_mask=3)", "ellipsis_mask is 3"),
        ("Slice(':, 3').shape([2, 3])", "index 3 is out of range for axis 1"),
        ("Slice.from_tensorflow([-4], [0], shrink_axis_mask=1).shape([3])", "begin=[-4]"),
        ("Slice('0, 0').shape([2])", "the slice has 2, but the shape has rank 1"),
        ("Slice.from_stablehlo([0], [1]).shape([2, 3])", "start_indices=[0]"),
        ("Slice.from_tensorflow_slice([0], [1]).shape([2, 3])", "begin=[0]"),
        ("Slice('1:').to_tensorrt_implicit_batch([2, 3])", "axis 0 is the implicit batch axis"),
        ("Slice('::k').to_torch(['n'])", "the step k"),
        ("Slice.from_onnx([2], [MAX], steps=[-1]).shape([3])", f"ends has {MAX}"),
        ("Slice('3::-1').to_onnx_attributes(['n'])", "needs a constant size"),
        ("Slice.from_tflite([1], [2], end_mask=1, offset=True).shape([5])", "end has 2 on axis 0"),
        ("Slice.from_torch_unbind(['n'])", "is n"),
        ("Slice.from_relay_text('%1 = squeeze(%0);')", "squeeze(%0)"),
    ],
)
def test_errors(call, words):
    with pytest.raises(sw.InputError, match=re.escape(words)):
        eval(call)


@pytest.mark.parametrize("key", [True, [0, 1], np.array([0]), slice(0.5)])
def test_advanced_indices_are_refused(key):
    with pytest.raises(TypeError):
        Slice(key)


# The command.


def command(*arguments, status=0):
    done = subprocess.run([shutil.which("slicewise"), "slice", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_command_draws_and_translates():
    lines = command("1:, ::-2", "--shape", "3,4", "--to", "onnx").splitlines()
    assert lines[:2] == ["Slice  [1:, ::-2]", "Shape  [3, 4] -> [2, 2]"]
    assert f"  Slice(starts=[1, -1], ends=[{MAX}, {MIN}], axes=[0, 1], steps=[1, -2])" in lines
    assert lines[-4:] == ["Picks", "  . . . .", "  . 1 . 0", "  . 3 . 2"]


def test_command_reads_dialects():
    assert "[n] -> [n - 2]" in command("starts=[1], ends=[-1]", "--from", "onnx", "--shape", "n", "--assume", "n >= 2")
    assert command("chunks=4", "--from", "torch_chunk", "--shape", "6").count("[6] -> [2]") == 3
    assert "b >= 1" in command("-2:, -1", "--shape", "a,b")
    assert "version" in json.loads(command("-2:", "--shape", "a", "--json"))
    assert "step is 0" in command("::0", "--shape", "3", status=2)
    assert "no dialect" in command(":", "--shape", "3", "--to", "caffe", status=2)
