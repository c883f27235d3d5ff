"""Selection of the device and of mixed precision, and the memory allocator's settings."""

import ctypes
import platform
from dataclasses import dataclass
from typing import Literal, Self

import torch

from fewglot.errors import UserError, format_option
from fewglot.runtime.process_group import SINGLE_PROCESS, ProcessGroup

Precision = Literal["auto", "float32", "bfloat16"]

_CORES_PER_GPU = 32
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@dataclass(frozen=True)
class Runtime:
    """Where and how a job computes: its device, precision and process group."""

    device: torch.device
    uses_bfloat16: bool
    core_count: int
    """The compute of all ranks' devices, in approximate CPU cores."""
    process_group: ProcessGroup

    @classmethod
    def from_options(
        cls,
        device: str = "auto",
        precision: Precision = "auto",
        process_group: ProcessGroup = SINGLE_PROCESS,
    ) -> Self:
        """Return the runtime for `device` and `precision`, resolving `auto` from the hardware.

        This performs an all-reduce, so every rank of `process_group` must call it.
        """
        torch_device = _resolve_device(device)
        if torch_device.type == "cuda" and process_group.world_size > 1:
            torch_device = _assign_gpu(device, process_group)
        _configure_allocator()
        uses_bfloat16 = (
            supports_bfloat16(torch_device) if precision == "auto" else precision == "bfloat16"
        )
        (core_count,) = process_group.all_reduce_sum(
            torch.get_num_threads() if torch_device.type == "cpu" else _CORES_PER_GPU
        )
        return cls(torch_device, uses_bfloat16, int(core_count), process_group)

    def autocast(self) -> torch.autocast:
        """Return a context for mixed precision, which has no effect unless `uses_bfloat16`."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16)

    def get_rng_state(self) -> dict[str, torch.Tensor]:
        """Return the states of PyTorch's random number generators, for a checkpoint."""
        state = {"cpu": torch.get_rng_state()}
        if self.device.type == "cuda":
            state["cuda"] = torch.cuda.get_rng_state(self.device)
        return state

    def set_rng_state(self, state: dict[str, torch.Tensor]) -> None:
        """Restore `state`, from `get_rng_state`. It may have been saved on another device."""
        if "cpu" in state:
            torch.set_rng_state(state["cpu"])
        if self.device.type == "cuda" and "cuda" in state:
            torch.cuda.set_rng_state(state["cuda"], self.device)

    def __str__(self) -> str:
        threads = f", {torch.get_num_threads()} threads" if self.device.type == "cpu" else ""
        world_size = self.process_group.world_size
        processes = f", in each of {world_size} processes" if world_size > 1 else ""
        precision = "bfloat16" if self.uses_bfloat16 else "float32"
        return f"{self.device}{threads}, {precision}{processes}"


def _resolve_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = ["cpu", "cuda", *gpus] if gpus else ["cpu"]
    if name not in available:
        raise UserError(
            f"{format_option('device', name)}: not on this machine. "
            f"Use auto or {', '.join(available)}.",
            code="unavailable_device",
            parameter="device",
        )
    return torch.device(name)


def _assign_gpu(name: str, process_group: ProcessGroup) -> torch.device:
    """Make the GPU of this process's local rank the current device, and return it."""
    if ":" in name or process_group.local_rank >= torch.cuda.device_count():
        raise UserError(
            f"Each process needs a GPU of its own, and this machine has "
            f"{torch.cuda.device_count()}. Start at most that many processes, "
            f"with {format_option('device', 'cuda')}.",
            code="too_few_gpus",
            parameter="device",
        )
    torch.cuda.set_device(process_group.local_rank)
    return torch.device("cuda", process_group.local_rank)


def supports_bfloat16(device: torch.device) -> bool:
    """Return whether `device` has native bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _configure_allocator() -> None:
    """Stop glibc from returning large blocks to the kernel, which causes page faults every step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
