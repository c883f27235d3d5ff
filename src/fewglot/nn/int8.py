"""Dynamic int8 quantization of linear layers, for frozen networks on a CPU."""

import torch
from torch import Tensor, nn

_INT8_MAX = 127


def supports_int8(device: torch.device) -> bool:
    """Return whether `device` has AVX-512 VNNI, without which int8 may be slower than float32."""
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_vnni"))


def quantize_linear_layers(network: nn.Module) -> None:
    """Replace every `nn.Linear` in `network` by an `Int8Linear`, in place."""
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Int8Linear(child))


class Int8Linear(nn.Module):
    """A linear layer with one scale per weight row and input row, which isolates outliers."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weights, scales = _quantize_rows(linear.weight.detach())
        self.weights, self.scales = weights.T.contiguous(), scales[:, 0]
        self.bias = torch.zeros(()) if linear.bias is None else linear.bias.detach()

    def forward(self, values: Tensor) -> Tensor:
        """Map (..., input width) `values` to (..., output width) in float32."""
        rows, scales = _quantize_rows(values.flatten(0, -2))
        # PyTorch 2.16 has no public int8 product with int32 accumulation.
        products = torch._int_mm(rows, self.weights).float().mul_(scales)
        torch.addcmul(self.bias, products, self.scales, out=products)
        return products.view(*values.shape[:-1], -1)


def _quantize_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return `rows` as int8, and their (rows, 1) scales."""
    maxima, minima = rows.amax(dim=1, keepdim=True), rows.amin(dim=1, keepdim=True)
    max_magnitudes = torch.maximum(maxima, -minima)
    scales = max_magnitudes.div_(_INT8_MAX).clamp_(min=1e-12)
    return (rows / scales).round_().to(torch.int8), scales
