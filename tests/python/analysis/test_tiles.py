"""Tiled runs equal whole runs, and what cannot be tiled is refused."""

import collections

import numpy as np
import pytest
import slicewise as sw
from oracle import load, parse
from tiled_runs import assert_tiled_run_is_whole_run, try_tiles

BLUR = 'Conv <pads = [2, 2]> (x, "ones(2, 2, 5)")'


def model_of(nodes, inputs="float[n, 2, t] x"):
    return parse(f"g ({inputs}) => () {{ {nodes} }}")


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def test_the_overlap_is_the_least():
    plan = sw.tiles(model_of(f"y = {BLUR}"), shape=np.array([1, 2, 20]), max_size=np.int64(10))
    assert [(tile.source[2], tile.keep[2], tile.target[2]) for tile in plan] == [
        (slice(0, 10), slice(0, 8), slice(0, 8)),
        (slice(6, 16), slice(2, 8), slice(8, 14)),
        (slice(12, 20), slice(2, 8), slice(14, 20)),
    ]
    assert plan.output_shapes == {"y": (1, 2, 20)}


def test_too_small_a_tile_names_the_least():
    model = model_of(f"y = {BLUR}")
    with pytest.raises(sw.ModelError, match="the least size that works is 5"):
        sw.tiles(model, (1, 2, 20), 4)
    assert len(sw.tiles(model, (1, 2, 20), 5)) == 16


@pytest.mark.parametrize(
    "nodes",
    [
        'y = InstanceNormalization(x, "ones(2)", "ones(2)")',
        "y = Softmax(x)",
        'y = Add(x, "ones(20)")',
        'y = Slice(x, "[-12]", "[100]", "[2]")',
        'y = Slice(x, "[-1]", "[-100]", "[2]", "[-1]")',
        "y = Concat <axis = 2> (x, x)",
        'y = Pad <mode = "wrap"> (x, "[0, 0, 1, 0, 0, 1]")',
        "y = Flatten(x)",
        "y = Shape(x)",
        "s = Size(x) f = Cast <to = 1> (s) y = Div(x, f)",
        's = Shape(x) e = Gather(s, "2") r = Range("0", e, "1") f = Cast <to = 1> (r) y = Add(x, f)',
    ],
)
def test_what_differs_between_tiles_is_refused(nodes):
    with pytest.raises(sw.ModelError, match=r"\w+ 'y'"):
        sw.tiles(model_of(nodes), (1, 2, 20), 10)


@pytest.mark.parametrize(
    "nodes",
    [
        'y = Concat <axis = 2> ("ones(1, 2, 3)", x, "ones(1, 2, 1)")',
        'a = Transpose <perm = [0, 2, 1]> (x) y = Reshape(a, "[1, -1]")',
        'a = Reshape(x, "[1, 2, -1, 3]") y = Softmax(a)',
        's = Shape(x) c = Gather(s, "1") f = Cast <to = 1> (c) y = Div(x, f)',
    ],
)
def test_what_is_alike_everywhere_is_tiled(nodes):
    model = model_of(nodes)
    assert_tiled_run_is_whole_run(model, {"x": noise(1, 2, 33)}, 10, load(model, expose=False))


def test_several_inputs_and_outputs():
    nodes = f"a = {BLUR} y = Mul(a, mask) z = MaxPool <kernel_shape = [3], strides = [2]> (a)"
    model = model_of(nodes, "float[n, 2, t] x, float[n, 1, frames] mask")
    inputs = {"x": noise(2, 2, 41), "mask": noise(2, 1, 41)}
    assert_tiled_run_is_whole_run(model, inputs, 12, load(model, expose=False))
    with pytest.raises(sw.InputError, match="the shape of 'mask' is needed"):
        sw.tiles(model, {"x": (2, 2, 41)}, 12)


def test_shapes_that_do_not_fit():
    with pytest.raises(sw.InputError, match="cannot have the shape"):
        sw.tiles(model_of("y = Relu(x)"), (1, 3, 20), 10)
    with pytest.raises(sw.ModelError, match="make-dynamic"):
        sw.tiles(model_of("y = Relu(x)", "float[n, 2, 20] x"), (1, 2, 20), 10)


def test_random_nets():
    assert collections.Counter(map(try_tiles, range(40)))["equal"] >= 20
