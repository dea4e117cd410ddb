"""The slice of each input that a slice of a tensor reads."""

import collections

import pytest
import slicewise as sw
from oracle import parse
from tiled_runs import try_depends

ALL = slice(None)


def facts_of(nodes, inputs="float[n, 2, h, w] x"):
    return sw.analyze(parse(f"g ({inputs}) => () {{ {nodes} }}"))


def test_stacked_convolutions():
    facts = facts_of("""a = Conv <strides = [2, 1], pads = [1, 0, 1, 0]> (x, "ones(2, 2, 3, 1)")
                        y = Conv <dilations = [2, 1], pads = [2, 0, 2, 0]> (a, "ones(2, 2, 3, 2)")""")
    found = facts.depends("y[:, :, i, j]")
    assert found.at(n=1, h=100, w=50, i=10, j=7) == {"x": (ALL, ALL, slice(15, 26), slice(7, 9))}
    assert found.at(n=1, h=4, w=50, i=0, j=0)["x"][2] == slice(0, 4)
    fields = found.receptive_fields["x"]
    assert {axis: (f.size, f.stride, f.padding) for axis, f in fields.items()} == {2: (11, 2, 5), 3: (2, 1, 0)}
    assert found.widened_by == {"x": {1: "Conv 'a'"}}


def test_the_node_that_reads_everything_is_named():
    facts = facts_of("a = Relu(x) m = GlobalAveragePool(a) y = Mul(a, m)")
    found = facts.depends("y[0, 0, 3, 4]")
    assert found["x"] == (slice(0, 1), slice(0, 1), ALL, ALL)
    assert found.widened_by["x"] == {2: "GlobalAveragePool 'm'", 3: "GlobalAveragePool 'm'"}
    assert found.receptive_fields["x"] == {}


def test_values_that_give_sizes_are_read_and_sizes_alone_are_not():
    facts = facts_of("z = NonZero(x) counted = Shape(z) plain = Shape(x)")
    assert facts.depends("counted[1]") == {"x": (ALL,) * 4}
    assert facts.depends("plain[1]") == {}
    assert facts.depends("z[:0, -4]") == {"x": (ALL,) * 4}


def test_the_data_of_a_prelu_may_broadcast():
    facts = facts_of("y = PRelu(x, slope)", "float[a] x, float[b] slope")
    assert facts.depends("y[-1]").at(a=1, b=3)["x"] == (slice(0, 1),)


def test_bounds_have_values_where_the_slice_is_empty():
    facts = facts_of("y = Flatten(x)", "float[n, c, h, w] x")
    assert "x" in facts.depends("y[:, 2:]").at(n=1, c=6, h=0, w=2)


def test_a_key_teaches_nothing():
    facts = facts_of("y = Relu(x)")
    facts.depends("y[5, :, i]")
    assert facts.requirements == []
    with pytest.raises(sw.InputError):
        facts.depends("y[:, 2]")


def test_nothing_outside_the_parts_matters():
    outcomes = sum(map(try_depends, range(25)), collections.Counter())
    assert outcomes["part"] > 50
