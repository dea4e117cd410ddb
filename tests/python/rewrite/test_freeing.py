"""A dim that `free` names is freed so that the model is the one it was fixed from, or else it is refused."""

import itertools
import random

import numpy as np
import oracle
import pytest
import slicewise as sw
from oracle import parse


def fix_and_free(model, **sizes):
    dims = {each.name: [dim.dim_param for dim in each.type.tensor_type.shape.dim] for each in model.graph.input}
    free = [f"{name}:{axis}={dim}" for name in dims for axis, dim in enumerate(dims[name]) if dim in sizes]
    return sw.make_dynamic(sw.simplify(model, set=sizes), free=free, batch_axes="*:none")


def assert_same(model, freed, sizes):
    feeds = oracle.feeds(model, sizes)
    expected, actual = (oracle.load(each, expose=False, optimize=True).run(None, feeds) for each in (model, freed))
    for a, b in zip(expected, actual, strict=True):
        np.testing.assert_allclose(b, a, rtol=1e-4, atol=1e-5, strict=True)


IMAGE = "float[1, 4, h, w] x"
TOKENS = 't = Reshape(x, "[1, 4, -1]") u = Transpose <perm = [0, 2, 1]> (t) v = Softmax(u)'
BACK = "b = Transpose <perm = [0, 2, 1]> (v) s = Shape(x) y = Reshape(b, s)"
FREED = {
    "merged and parted": f"{TOKENS} {BACK}",
    "heads": 'a = Reshape(x, "[1, 2, 2, -1]") y = Softmax <axis = 2> (a)',
    "resized to a partner": "p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x) s = Shape(x) "
    'r = Resize(p, "", "", s) y = Add(x, r)',
    "expanded to a partner": 'm = ReduceMax(x, "[2]") s = Shape(x) e = Expand(m, s) y = Concat <axis = 1> (x, e)',
    "edges": 'a = Slice(x, "[1]", "[-1]", "[2]") y = Gather <axis = 3> (a, "-1")',
    "even padding": 'y = Pad(x, "[0, 0, 1, 2, 0, 0, 1, 2]")',
}


@pytest.mark.parametrize("sizes", [{"h": 4, "w": 4}, {"h": 8, "w": 6}], ids=["square", "oblong"])
@pytest.mark.parametrize("nodes", FREED.values(), ids=FREED)
def test_the_freed_model_is_the_original(nodes, sizes):
    model = parse(f"g ({IMAGE}) => () {{ {nodes} }}")
    freed = fix_and_free(model, **sizes)
    for point in (sizes, {"h": 5, "w": 9}, {"h": 10, "w": 2}):
        assert_same(model, freed, point)


REFUSED = {
    "has the old size built in": 'y = Add(x, "ones(8, 6)")',
    "which of those grows": 'a = Reshape(x, "[1, 4, 2, 4, -1]") y = Softmax <axis = 2> (a)',
    "from the start": 'y = Slice(x, "[0]", "[5]", "[2]")',
    "its indices": 'y = Gather <axis = 2> (x, "[7]")',
    "it pads": 'y = Pad(x, "[0, 0, 0, 0, 0, 0, 2, 0]")',
    "it scales a sum of 48": 's = ReduceSum(x, "[2, 3]") y = Div(s, "48.0")',
    "its target 16": 'y = Resize(x, "", "", "[1, 4, 16, 12]")',
    "it repeats to 8": 'm = ReduceMax(x, "[2]") y = Expand(m, "[8, 1]")',
    "it is a constant": "y = Shape(x)",
    "leaves no trace": "y = MaxPool <kernel_shape = [8, 6]> (x)",
    "its operand 8": 'a = ArgMax <axis = 2> (x) y = Sub("8", a)',
}


@pytest.mark.parametrize(("words", "nodes"), REFUSED.items(), ids=REFUSED)
def test_doubt_is_refused(words, nodes):
    with pytest.raises(sw.ModelError, match=words):
        fix_and_free(parse(f"g ({IMAGE}) => () {{ {nodes} }}"), h=8, w=6)


def test_a_square_that_was_merged_in_both_orders_is_refused():
    other = 'c = Transpose <perm = [0, 1, 3, 2]> (x) d = Reshape(c, "[1, 4, -1]") z = Softmax(d)'
    with pytest.raises(sw.ModelError, match="which of those grows"):
        fix_and_free(parse(f"g ({IMAGE}) => () {{ {other} {TOKENS} e = Add(b, z) {BACK[:-5]}e, s) }}"), h=5, w=5)


def test_changes_and_requirements_are_reported(tmp_path):
    nodes = 'p = MaxPool <kernel_shape = [2], strides = [2]> (x) r = Resize(p, "", "[1.0, 1.0, 2.0]") a = Add(x, r)'
    model = parse(f'g (float[1, 3, 8] x) => () {{ {nodes} y = Reshape(a, "[1, 24]") }}')
    report = sw.make_dynamic(model, tmp_path / "free.onnx", free={"x": {2: "n"}})
    assert [each.what.partition(" is now ")[0] for each in report.changes] == ["[1, 24]"]
    facts = sw.analyze(tmp_path / "free.onnx")
    assert facts["y"].shape[1].evaluate(n=6) == 18
    assert [all(each.holds(batch=1, n=n) for each in facts.requirements) for n in (6, 7)] == [True, False]


def random_views(generator):
    """Moves, merges and parts the axes of [2, h, w, 3], with shapes computed as an exporter computes them."""
    axes = [["two"], ["h"], ["w"], ["three"]]
    nodes = ['h = Shape <start = 1, end = 2> (x0) w = Shape <start = 2, end = 3> (x0) two = Identity("[2]")']
    nodes.append('three = Identity("[3]")')
    steps = generator.randint(2, 5)
    for step in range(steps):
        generator.shuffle(order := list(range(len(axes))))
        factors = [factor for axis in order for factor in axes[axis]]
        cuts = [0, *sorted(generator.sample(range(1, 4), generator.randint(0, 3))), 4]
        axes = [factors[start:end] for start, end in itertools.pairwise(cuts)]
        sizes = [f"size{step}_{i}" for i in range(len(axes))]
        for size, axis in zip(sizes, axes, strict=True):
            nodes.append(f"{size}_all = Concat <axis = 0> ({', '.join(axis)}) {size} = ReduceProd({size}_all)")
        nodes.append(f"shape{step} = Concat <axis = 0> ({', '.join(sizes)})")
        nodes.append(f"moved{step} = Transpose <perm = {order}> (x{step})")
        nodes.append(f"view{step} = Reshape(moved{step}, shape{step}) x{step + 1} = Softmax(view{step})")
    return parse(f"g (float[2, h, w, 3] x0) => () {{ {' '.join(nodes)} }}")


def test_random_views_are_right_or_refused():
    freed_count = 0
    for seed in range(60):
        generator = random.Random(seed)
        model = random_views(generator)
        sizes = {"h": generator.randint(2, 6), "w": generator.randint(2, 6)}
        try:
            freed = fix_and_free(model, **sizes)
        except sw.ModelError:
            continue
        freed_count += 1
        for point in (sizes, {"h": 7, "w": 5}):
            assert_same(model, freed, point)
    assert freed_count >= 20
