"""copy and assign on other libraries' tensors, through DLPack."""

from pathlib import Path

import numpy as np
import pytest
import slicewise as sw
import torch


@pytest.mark.parametrize(
    "dtype", [torch.bfloat16, torch.float16, torch.bool, torch.uint8, torch.int64, torch.complex64]
)
def test_torch_tensors_come_back_as_torch_tensors(dtype):
    x = (torch.arange(6000) % 7).reshape(20, 100, 3).to(dtype).transpose(0, 1)
    expected = x.flip(2)[1::2]
    result = sw.copy(x, np.s_[1::2, :, ::-1])
    assert isinstance(result, torch.Tensor)
    assert result.is_contiguous()
    assert torch.equal(result, expected)

    out = torch.zeros(expected.shape, dtype=dtype)
    assert sw.copy(x, np.s_[1::2, :, ::-1], out=out) is out
    assert torch.equal(out, expected)


@pytest.mark.parametrize(
    "values", [3, [1, 2], torch.tensor([1.5, 2.5]), torch.ones(2, dtype=torch.bfloat16), np.float32([4, 5])]
)
def test_assign_converts_values(values):
    x, expected = torch.zeros(3, 4, dtype=torch.bfloat16), torch.zeros(3, 4, dtype=torch.bfloat16)
    sw.assign(x, np.s_[1:, ::2], values)
    expected[1:, ::2] = torch.as_tensor(values)
    assert torch.equal(x, expected)


def test_kinds_can_be_mixed():
    out = np.zeros(2, np.float32)
    sw.copy(torch.arange(4.0), np.s_[::-2], out=out)
    assert out.tolist() == [3, 1]
    with pytest.raises(TypeError, match="dtype"):
        sw.copy(torch.arange(4), np.s_[::-2], out=out)


def test_empty_and_scalar_results():
    assert sw.copy(torch.arange(4), np.s_[2:2]).shape == (0,)
    assert sw.copy(torch.arange(4), -1).item() == 3


def test_what_torch_cannot_share_is_refused():
    with pytest.raises(BufferError, match="grad"):
        sw.copy(torch.ones(2, requires_grad=True), ...)
    with pytest.raises(ValueError, match="repeats"):
        sw.assign(torch.ones(1).expand(3), ..., torch.arange(3.0))


@pytest.mark.parametrize("value", [np.int64(3), np.float64(3), np.array(3), np.uint8(3), torch.tensor(3)], ids=repr)
def test_assign_takes_any_scalar(value):
    x = torch.zeros(2)
    sw.assign(x, 1, value)
    assert x.tolist() == [0, 3]


def test_torch_scalars_are_integers():
    x, i = torch.arange(6).reshape(2, 3), torch.tensor(1)
    assert sw.copy(x, (i, slice(i, None))).tolist() == [4, 5]
    assert sw.Slice(i).shape(torch.tensor([2, 3])) == (3,)
    assert sw.Dim("n + 1").evaluate(n=i) == 2
    model = Path(__file__).parents[2] / "examples/attention.onnx"
    facts = sw.analyze(model, set={"past": i}, input_shapes={"x": torch.tensor([1, 2, 8])})
    assert facts["present"].shape == (1, 3, 8)
    for index in [torch.tensor(True), torch.tensor([1]), torch.tensor(1.0)]:
        with pytest.raises(TypeError, match="integers"):
            sw.copy(x, index)


@pytest.mark.parametrize(
    "write",
    [
        lambda x: sw.assign(x, 0, 5.0),
        lambda x: sw.assign(x.detach()[1:], ..., 5.0),
        lambda x: sw.copy(np.float32([5, 5, 5]), ..., out=x),
    ],
)
def test_autograd_sees_a_write(write):
    x = torch.ones(3)
    loss = (torch.ones(3, requires_grad=True) * x).sum()
    write(x)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_tensors_with_derivatives_are_not_written():
    weight = torch.ones(3, requires_grad=True)
    with pytest.raises(BufferError, match="detach"):
        sw.assign(weight, 0, 5.0)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(TypeError, match="tangent"):
        sw.assign(torch.autograd.forward_ad.make_dual(weight.detach(), torch.ones(3)), 0, 5.0)
    assert weight.tolist() == [1, 1, 1]


def test_inference_tensors_are_written():
    with torch.inference_mode():
        x = torch.zeros(2)
        sw.assign(x, 0, 5.0)
    assert x.tolist() == [5, 0]


def test_jax_arrays_are_read_but_not_written():
    x = pytest.importorskip("jax.numpy").arange(6)
    result = sw.copy(x, np.s_[::-2])
    assert type(result) is type(x)
    assert result.tolist() == [5, 3, 1]
    with pytest.raises(ValueError, match="read-only"):
        sw.assign(x, 0, 1)
