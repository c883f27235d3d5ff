"""The loaded models. A request selects one by its name, never by a path."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from fewglot.api.models import load, read_model_kind
from fewglot.config import FilePath
from fewglot.errors import UserError
from fewglot.server.batching import RequestBatcher
from fewglot.server.schemas import ModelInfo
from fewglot.storage.metadata import ModelKind
from fewglot.translate import EngineName

_WORKER_COUNTS = {"translator": 2, "alignment": 1, "parser": 1}
"""Threads per model. A translator's second one processes text while the engine decodes."""


@dataclass(frozen=True)
class RegisteredModel:
    """A loaded model, with its description for `/models` and its request queue."""

    info: ModelInfo
    model: Any
    batcher: RequestBatcher


class ModelRegistry:
    """The models loaded from `directories`, by directory name. Duplicate names get a number."""

    def __init__(self, directories: Sequence[FilePath], device: str, engine: EngineName) -> None:
        self.models: dict[str, RegisteredModel] = {}
        for directory in directories:
            uses_default_engine = (
                engine == "ctranslate2" and read_model_kind(directory) != "translator"
            )
            model = load(directory, device=device, engine="auto" if uses_default_engine else engine)
            base_name = Path(directory).resolve().name
            names = (base_name if number == 1 else f"{base_name} ({number})" for number in count(1))
            name = next(name for name in names if name not in self.models)
            self.models[name] = RegisteredModel(
                _describe_model(name, model),
                model,
                RequestBatcher(_WORKER_COUNTS[model.metadata.kind]),
            )

    def filter_by_kind(self, kind: ModelKind, name: str | None = None) -> list[RegisteredModel]:
        """Return the models of `kind`, or the one called `name`.

        Raise `UserError` if none match.
        """
        candidates = [served for served in self.models.values() if served.info.kind == kind]
        if not candidates:
            raise UserError(
                f"This server has no {kind}. Start it with the directory of one.",
                code="missing_model_kind",
            )
        if not (
            matches := [served for served in candidates if name in (None, "", served.info.name)]
        ):
            names = ", ".join(served.info.name for served in candidates)
            raise UserError(
                f"This server has no {kind} of that name. It has: {names}.",
                code="unknown_model",
                parameter="model",
            )
        return matches

    def find_parser(self, name: str | None, language: str | None) -> RegisteredModel:
        """Return the first parser that matches `name` and supports `language`.

        If none supports it, return the first match, whose own error lists the supported languages.
        """
        matches = self.filter_by_kind("parser", name)
        compatible = (
            served
            for served in matches
            if not served.info.needs_language or language in served.info.languages
        )
        return next(compatible, matches[0])

    def find_by_direction(
        self, kind: ModelKind, name: str | None, source: str, target: str
    ) -> RegisteredModel:
        """Return the first model of `kind` and `name` that translates `source` to `target`."""
        matches = self.filter_by_kind(kind, name)
        for served in matches:
            if target in served.info.targets.get(source, ()):
                return served
        languages = " and ".join(", ".join(served.info.languages) for served in matches)
        raise UserError(
            f"No {kind} on this server translates from '{source}' to '{target}'. "
            f"Available languages: {languages}.",
            code="unsupported_direction",
        )


def _describe_model(name: str, model: Any) -> ModelInfo:
    metadata = model.metadata
    is_parser = metadata.kind == "parser"
    supported_languages = model.supported_languages if is_parser else None
    sources = [] if is_parser else metadata.languages
    return ModelInfo(
        name=name,
        kind=metadata.kind,
        languages=supported_languages or metadata.languages,
        targets={source: metadata.list_target_languages(source) for source in sources},
        needs_language=bool(supported_languages),
        worked=bool(metadata.verdict and metadata.verdict.worked),
    )
