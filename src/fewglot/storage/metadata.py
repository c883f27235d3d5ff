"""The schema of meta.json, and the base class of loaded models."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from fewglot.errors import UserError, format_option
from fewglot.verdict import Verdict

FORMAT_VERSION = 6
FIRST_FORMAT_WITH_ORTHOGRAPHY = 5
PREVIOUS_WEIGHTS_PATTERN = "earlier-{}.safetensors"

type ModelKind = Literal["alignment", "translator", "parser"]


class ModelMetadata(BaseModel, frozen=True):
    """The content of meta.json. Field names are serialized, so they never change."""

    kind: ModelKind
    format_version: int = FORMAT_VERSION
    languages: list[str]
    seed: int
    data: dict[str, dict[str, int | str]]
    """Sizes and checksums of the training data, by language."""
    given_alignment: int | None = None
    """The alignment checksum: that of the vectors that the user supplied for initialization."""
    directions: list[tuple[str, str]] | None = None
    """The (source, target) directions that a translator was trained on. None means all."""
    fine_tuned: list[tuple[str, str]] = []
    """The directions with separate weights. Those of the last are in model.safetensors."""
    started_from: int | None = None
    """The parent checksum: that of the initial weights of fine-tuning or continued training."""
    chosen_by: str
    """The selection metric, by which the run chose this model among its candidates."""
    verdict: Verdict | None = None
    """None until the run has ended."""

    def has_data(self, key: str) -> bool:
        """Return whether `data` has `key`, such as "pairs", for any language."""
        return any(key in summary for summary in self.data.values())

    def check_language(self, language: str) -> None:
        """Raise a UserError unless the model has `language`."""
        if language not in self.languages:
            available = ", ".join(self.languages)
            raise UserError(
                f"This {self.kind} has no language '{language}'. It has: {available}.",
                code="unknown_language",
            )

    def check_direction(self, source: str, target: str) -> None:
        """Raise a UserError unless `source` and `target` are distinct languages of the model."""
        self.check_language(source)
        self.check_language(target)
        if source == target:
            raise UserError(
                f"{format_option('source')} and {format_option('target')} are both '{source}'. "
                "Name two different languages.",
                code="invalid_language_pair",
                parameter="target",
            )

    def find_pivot_route(self, source: str, target: str) -> list[str]:
        """Return the shortest path of languages from `source` to `target`, including both."""
        self.check_direction(source, target)
        if target not in (routes := self._find_routes(source)):
            available = ", ".join(" to ".join(direction) for direction in self.directions or ())
            raise UserError(
                f"This translator has not learned {source} to {target}. It has: {available}.",
                code="untrained_direction",
            )
        return routes[target]

    def list_target_languages(self, source: str) -> list[str]:
        """Return the languages that `source` translates into, directly or by pivoting."""
        routes = self._find_routes(source)
        return [name for name in self.languages if name in routes and name != source]

    def _find_routes(self, source: str) -> dict[str, list[str]]:
        if self.directions is None:
            return {target: [source, target] for target in self.languages}
        routes = {source: [source]}
        for _ in self.languages:
            extended_routes = {
                target: [*routes[pivot], target]
                for pivot, target in self.directions
                if pivot in routes
            }
            routes = extended_routes | routes
        return routes

    def list_previous_weight_files(self) -> list[str]:
        """Return the file names of the shared network and all fine-tuned ones but the last."""
        return [PREVIOUS_WEIGHTS_PATTERN.format(index) for index in range(len(self.fine_tuned))]


@dataclass(frozen=True)
class Model:
    """The base class of alignments, translators and parsers."""

    metadata: ModelMetadata

    @property
    def languages(self) -> list[str]:
        return self.metadata.languages

    @property
    def verdict(self) -> Verdict | None:
        """The result of the run's checks, or None if the run was interrupted."""
        return self.metadata.verdict
