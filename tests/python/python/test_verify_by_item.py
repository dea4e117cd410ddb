"""`verify` compares a batched model with its original, one item at a time."""

import pytest
import slicewise as sw
from oracle import parse


def verify(a, b, **options):
    return sw.verify(a, b, by_item=True, optimization="none", progress=False, **options)


def test_a_batch_on_another_axis_with_a_shared_input_and_a_scalar_result():
    model = parse("g (float[3, 1] x, float[3, 1] z) => () { y = Add(x, z) top = ReduceMax <keepdims = 0> (x) }")
    result = verify(model, sw.make_dynamic(model, batch_axes={"x": 1, "z": None}))
    assert result
    assert result.agreed == [{"batch": 1}, {"batch": 2}, {"batch": 5}]


def test_an_original_of_several_items():
    model = parse("g (float[2, 3] x) => () { y = Softmax(x) }")
    assert verify(model, sw.make_dynamic(model)).agreed == [{"batch": 2}, {"batch": 4}, {"batch": 10}]


def test_a_renamed_dim_that_mixes_the_items_differs():
    text = "g (float[{0}, 3] x) => (float[{0}, 3] y) {{ m = ReduceMax(x) y = Sub(x, m) }}"
    result = verify(parse(text.format(1)), parse(text.format("n")))
    assert result.agreed == [{"n": 1}]
    assert [sizes for sizes, _ in result.differences] == [{"n": 2}, {"n": 5}]


def test_the_second_model_needs_a_named_batch():
    model = parse("g (float[1, 3] x) => () { y = Relu(x) }")
    with pytest.raises(sw.InputError, match="must name an input dim"):
        verify(model, model)
