import pytest
import torch

from fewglot import UserError
from fewglot.runtime.device import Runtime


@pytest.mark.parametrize("supported", [False, True])
def test_auto_precision_uses_bfloat16_only_with_hardware_support(monkeypatch, supported):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": supported})
    assert Runtime.from_options("cpu").uses_bfloat16 == supported
    assert not Runtime.from_options("cpu", "float32").uses_bfloat16


def test_auto_device_uses_cuda_when_available(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert Runtime.from_options("auto", "float32").device.type == "cuda"


@pytest.mark.parametrize("name", ["cuda:99", "gpu"])
def test_unavailable_device_is_rejected(name):
    with pytest.raises(UserError, match=f"device='{name}'") as raised:
        Runtime.from_options(name)
    assert (raised.value.code, raised.value.parameter) == ("unavailable_device", "device")
