"""Engine selection: CTranslate2 where it is compatible, otherwise PyTorch."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import get_args

lazy import ctranslate2

from fewglot.errors import UserError, format_option
from fewglot.translate import EngineName
from fewglot.translate.engines.base import Engine
from fewglot.translate.model.saved import SavedNetwork
from fewglot.translate.settings import TranslatorNetworkSettings
lazy from fewglot.runtime.device import Runtime
lazy from fewglot.translate.engines.ctranslate.engine import CTranslateEngine
lazy from fewglot.translate.engines.pytorch import TorchEngine


def select_engine(
    name: EngineName, settings: TranslatorNetworkSettings, device: str
) -> Callable[[SavedNetwork], Engine]:
    """Return the constructor of the engine `name` for a network with `settings` on `device`."""
    if name not in get_args(EngineName):
        raise UserError(
            f"{format_option('engine', name)}: give one of {', '.join(get_args(EngineName))}.",
            code="unknown_engine",
            parameter="engine",
        )
    if name != "pytorch":
        if not (reason := get_incompatibility_reason(settings, device)):
            return CTranslateEngine
        if name == "ctranslate2":
            raise UserError(
                f"{format_option('engine', name)}: {reason}",
                code="incompatible_engine",
                parameter="engine",
            )
    # On a CPU, bfloat16 would make a translation depend on the rest of its batch.
    runtime = Runtime.from_options(
        device, "float32" if name == "pytorch" or _is_cpu(device) else "auto"
    )
    return lambda saved: TorchEngine(saved.build_network().to(runtime.device), runtime)


def get_incompatibility_reason(
    settings: TranslatorNetworkSettings, device: str = "cpu"
) -> str | None:
    """Return why CTranslate2 cannot run a network with `settings` on `device`, or None."""
    if settings.architecture != "transformer":
        return f"CTranslate2 runs Transformers, and this translator is a {settings.architecture}."
    if not find_spec("ctranslate2"):
        return "CTranslate2 is not installed. Run: pip install ctranslate2"
    if (device == "auto" and not ctranslate2.get_cuda_device_count()) or _is_cpu(device):
        return None
    return f"CTranslate2 is used on the CPU only. Add {format_option('device', 'cpu')}."


def _is_cpu(device: str) -> bool:
    """The first comparison avoids importing PyTorch."""
    return device == "cpu" or Runtime.from_options(device, "float32").device.type == "cpu"
