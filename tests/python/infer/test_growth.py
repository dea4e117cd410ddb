"""Long chains stay exact and short."""

import itertools

import numpy as np
import oracle
import pytest
import slicewise as sw


def chain(inputs, steps):
    """Each step reads the result of the one before as {}. The first reads t0, and the last gives y."""
    names = [f"t{i}" for i in range(len(steps))] + ["y"]
    nodes = "  ".join(f"{names[i + 1]} = {step.format(names[i])}" for i, step in enumerate(steps))
    return oracle.parse(f"g ({inputs}) => () {{ {nodes} }}")


def sums(count, again=()):
    inputs = ", ".join(["float[n0] t0", *(f"float[n{i}] x{i}" for i in range(1, count + 1))])
    return chain(inputs, [f"Add ({{}}, x{i})" for i in [*range(1, count + 1), *again]])


def broadcast(sizes):
    others = set(sizes) - {1}
    return None if len(others) > 1 else next(iter(others), 1)


def compiled(expression):
    code = compile(str(expression), "<dim>", "eval")
    return lambda sizes: eval(code, {}, {f"n{i}": size for i, size in enumerate(sizes)})


@pytest.mark.parametrize("count", [3, 5, 10, 100])
@pytest.mark.parametrize("least", [0, 1])
def test_broadcast_of_many_lengths(count, least):
    facts = sw.analyze(sums(count), assume=[f"n{i} >= {least}" for i in range(count + 1)])
    dim = facts["y"].shape[0]
    assert len(str(dim)) < 30 * count
    length = compiled(dim)
    requirements = [compiled(each) for each in facts.requirements]
    places = sorted({0, 1, 2, 3, count // 2, count - 1, count})
    for (i, j), (a, b) in itertools.product(
        itertools.combinations(places, 2), [(1, 1), (5, 1), (0, 0), (5, 5), (0, 5), (3, 5)]
    ):
        sizes = [1] * (count + 1)
        sizes[i], sizes[j] = max(a, least), max(b, least)
        assert all(holds(sizes) for holds in requirements) == (broadcast(sizes) is not None)
        assert broadcast(sizes) in (None, length(sizes))
    assert sw.Dim(str(dim)).evaluate({f"n{i}": 7 if i == 2 else 1 for i in range(count + 1)}) == 7


def test_broadcast_with_the_same_length_again_adds_nothing():
    assert str(sw.analyze(sums(8, again=[2, 8, 5]))["y"].shape[0]) == str(sw.analyze(sums(8))["y"].shape[0])


def test_a_fault_after_many_broadcasts_is_found():
    model = sums(100)
    product = oracle.parse("g (float[2, k] a, float[4, 2] b) => () { z = MatMul (a, b) }")
    model.graph.MergeFrom(product.graph)
    assert "MatMul" in str(sw.check(model, set={"k": 3}))


@pytest.mark.parametrize(
    "bounds",
    [[(1, "MAX")] * 1000, [(1, -1)] * 1000, [(0, -3), (2, "MAX")] * 500, [(1, 9000 - 2 * i) for i in range(300)]],
    ids=["front", "both-ends", "in-turn", "large-stops"],
)
def test_a_chain_of_slices_becomes_one(bounds):
    model = chain("float[n] t0", [f'Slice ({{}}, "[{start}]", "[{stop}]")' for start, stop in bounds])
    simple = sw.simplify(model)
    assert [node.op_type for node in simple.graph.node] == ["Slice"]
    for size in (0, 1, 1000, 2001, 2501, 8500, 20_000):
        x = expected = np.arange(size, dtype=np.float32)
        for start, stop in bounds:
            expected = expected[start : oracle.SENTINELS.get(stop, stop)]
        np.testing.assert_array_equal(oracle.observe(simple, {"t0": x})["y"], expected)


def down(stride):
    return f'Conv <strides = [{stride}]> ({{}}, "ones(1, 1, {stride})")', lambda n: n // stride


def up(stride):
    return f'ConvTranspose <strides = [{stride}]> ({{}}, "ones(1, 1, {stride})")', lambda n: n * stride


def resize(scale):
    return f'Resize ({{}}, , "[1.0, 1.0, {scale}]")', lambda n: int(n * scale)


@pytest.mark.parametrize(
    ("steps", "longest"),
    [
        ([down(2), up(2), down(3), up(3)] * 100, 20),
        ([down(2), up(3), down(3), up(2)] * 100, 20),
        ([down(3), resize(1.5), up(2)] * 100, 40),
        ([down(4), up(3), down(3), up(5), down(5), up(4)] * 50, 40),
        # These scale the size, so each step has to show.
        ([down(2), resize(1.5)] * 25, 600),
        ([resize(0.75), resize(1.5)] * 25, 600),
    ],
)
def test_resampling_in_turn_stays_exact(steps, longest):
    dim = sw.analyze(chain("float[1, 1, n] t0", [node for node, _ in steps]))["y"].shape[2]
    assert list(dim.symbols) == ["n"]
    assert len(str(dim)) <= longest
    for size in range(20_000, 20_130):
        expected = size
        for _, step in steps:
            expected = step(expected)
        assert dim.evaluate(n=size) == expected


@pytest.mark.parametrize(
    ("edges", "step", "expected"),
    [
        (range(0, 1025, 64), 1, "min(n, 1024)"),
        (range(0, 200_001, 1000), 1, "min(n, 200000)"),
        (range(0, 1025, 64), 2, "min((n + 1)//2, 512)"),
        (range(64, 2049, 64), 1, "max(min(n - 64, 1984), 0)"),
        ([*range(-2048, 0, 64), "MAX"], 1, "min(n, 2048)"),
    ],
)
def test_adjacent_slices_join_to_a_short_dim(edges, step, expected):
    pairs = list(itertools.pairwise(edges))
    slices = "  ".join(f's{i} = Slice (x, "[{a}]", "[{b}]", "[0]", "[{step}]")' for i, (a, b) in enumerate(pairs))
    parts = ", ".join(f"s{i}" for i in range(len(pairs)))
    dim = sw.analyze(oracle.parse(f"g (float[n] x) => () {{ {slices}  y = Concat <axis = 0> ({parts}) }}"))["y"].shape[
        0
    ]
    assert len(str(dim)) <= len(expected) + 12, dim
    for n in (0, 1, 63, 64, 65, 1023, 1025, 2047, 2049, 199_999, 200_001):
        assert dim.evaluate(n=n) == sum(len(range(n)[a : oracle.SENTINELS.get(b, b) : step]) for a, b in pairs)
