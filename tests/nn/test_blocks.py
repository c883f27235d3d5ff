import pytest
import torch
from torch.nn import functional

from fewglot.nn import loss
from fewglot.nn.dropout import Dropout


def build_loss_inputs():
    torch.manual_seed(0)
    tensors = [torch.randn(shape, requires_grad=True) for shape in ((600, 8), (30, 8), (30,))]
    return tensors, torch.randint(30, (600,))


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 2e-2)])
def test_fused_loss_and_gradients_match_pytorch(monkeypatch, smoothing, bfloat16, tolerance):
    monkeypatch.setattr(loss, "_CPU_BLOCK_ELEMENT_COUNT", 1)
    tensors, targets = build_loss_inputs()
    with torch.autocast("cpu", enabled=bfloat16):
        fused = loss.compute_linear_cross_entropy(*tensors, targets, smoothing) / 7
    logits = functional.linear(*tensors)
    reference = (
        functional.cross_entropy(logits, targets, label_smoothing=smoothing, reduction="sum") / 7
    )
    actual, expected = (
        [value, *torch.autograd.grad(value, tensors)] for value in (fused, reference)
    )
    for actual_tensor, expected_tensor in zip(actual, expected, strict=True):
        assert (actual_tensor - expected_tensor).norm() <= tolerance * expected_tensor.norm()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_zeroes_the_given_fraction_and_preserves_the_mean(dtype):
    torch.manual_seed(0)
    dropout, ones = Dropout(0.1), torch.ones(333, 301, dtype=dtype)
    dropped = dropout(ones).float()
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert dropout.eval()(ones) is ones
