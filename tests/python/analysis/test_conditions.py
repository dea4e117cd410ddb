"""Requirements read plainly, and hold exactly where the model runs."""

import oracle
import pytest
import slicewise as sw

HALF = 'Conv <strides = [2], pads = [1, 1]> ({}, "ones(1, 1, 3)")'
DOUBLE = 'Resize ({}, , "[1.0, 1.0, 2.0]")'


def pooled(stride):
    return f'Conv <strides = [{stride}]> (x, "ones(1, 1, {stride})")'


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (
            f'a = {pooled(3)}  s = Shape <start = 2> (x)  t = Slice ("ones(1, 1, 20)", "[0]", s, "[2]")  y = Add (x, t)',
            ["3 <= n <= 20"],
        ),
        (f'a = {HALF.format("x")}  y = Concat <axis = 1> (a, "ones(1, 1, 15)")', ["29 <= n <= 30"]),
        (f'a = {HALF.format("x")}  y = Add (a, "ones(1, 1, 15)")', ["1 <= n <= 2 or 29 <= n <= 30"]),
        (
            f'a = {pooled(2)}  b = {pooled(8)}  c = Resize (b, , "[1.0, 1.0, 4.0]")  y = Concat <axis = 1> (a, c)',
            ["n >= 8", "n % 8 <= 1"],
        ),
        (
            (
                f"a = {pooled(2)}  b = {pooled(4)}  c = {DOUBLE.format('b')}  d = Concat <axis = 1> (a, c)"
                f"  e = {DOUBLE.format('a')}  y = Concat <axis = 1> (x, e)"
            ),
            ["n >= 4", "n % 4 == 0"],
        ),
        (
            f"a = {HALF.format('x')}  b = {HALF.format('a')}  c = {DOUBLE.format('b')}  y = Concat <axis = 1> (a, c)",
            ["n >= 3", "(n + 1) % 4 <= 1"],
        ),
    ],
)
def test_requirements_are_plain_and_true(nodes, expected):
    model = oracle.parse(f"g (float[1, 1, n] x) => () {{ {nodes} }}")
    requirements = sw.analyze(model).requirements
    assert requirements == expected
    points = [{"n": n} for n in range(1, 36)]
    for sizes, result in zip(points, oracle.observe_each(model, points), strict=True):
        runs = not isinstance(result, oracle.Failed)
        assert all(eval(each, {}, sizes) for each in requirements) == runs
        assert all(each.holds(sizes) for each in requirements) == runs


def test_a_merged_line_names_each_node():
    model = oracle.parse(
        f'g (float[1, 1, n] x) => () {{ [half] a = {HALF.format("x")}  [add] y = Add (a, "ones(1, 1, 15)") }}'
    )
    assert [each.node for each in sw.analyze(model).requirements] == ["Conv 'half', Add 'add'"]


def test_no_requirement_is_lost_among_many():
    count = 300
    inputs = ", ".join(f"float[n{i}] x{i}" for i in range(count + 1))
    nodes = "  ".join(f"y{i} = Add (x{i}, x{i + 1})" for i in range(count))
    requirements = sw.analyze(oracle.parse(f"g ({inputs}) => () {{ {nodes} }}")).requirements
    every = compile(" and ".join(f"({each})" for each in requirements), "<requirements>", "eval")
    ones = {f"n{i}": 1 for i in range(count + 1)}
    for i in range(count):
        assert eval(every, {}, ones | {f"n{i}": 2, f"n{i + 1}": 2})
        assert not eval(every, {}, ones | {f"n{i}": 2, f"n{i + 1}": 3})
