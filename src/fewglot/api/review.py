"""Reviews of an alignment: reading their decisions, and applying them to a saved model."""

import logging
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fewglot.api.lifecycle import Job, Run
from fewglot.api.ownership import list_owned_files
from fewglot.api.reports import write_alignment_report
from fewglot.config import FilePath
from fewglot.dictionary.alignment import Alignment
from fewglot.dictionary.decisions import Decision, merge_decisions
from fewglot.dictionary.settings import AlignSettings
from fewglot.dictionary.workshop.review import read_review_sheet
from fewglot.errors import UserError
from fewglot.formats.iterables import is_path
from fewglot.storage.directory import (
    CONFIG_FILE,
    METADATA_FILE,
    ORTHOGRAPHY_FILE,
    REVIEW_FILE,
    ModelDirectory,
)
from fewglot.storage.metadata import FORMAT_VERSION, ModelMetadata
from fewglot.text.orthography import OrthographyProfile
from fewglot.verdict import Verdict

log = logging.getLogger(__name__)

type Review = FilePath | Iterable[Decision]
"""A review sheet, or its decisions."""


def find_finished_alignment(output: FilePath) -> ModelDirectory | None:
    """Return the directory `output` if it holds an alignment whose run has ended."""
    directory = ModelDirectory.locate_model(Path(output))
    try:
        metadata = directory.read_metadata()
    except UserError:
        return None
    return directory if metadata.kind == "alignment" and metadata.verdict else None


def collect_decisions(
    review: Review | None, run: Run, profiles: Mapping[str, OrthographyProfile]
) -> list[Decision]:
    """Return the decisions of the alignment that `run` replaces, merged with those of `review`.

    `profiles` has the languages of the new model.
    """
    decisions: list[Decision] = []
    previous = find_finished_alignment(run.options.output)
    if (
        previous
        and previous.read_metadata().has_data("decisions")
        and previous.has_file(REVIEW_FILE)
    ):
        saved = previous.read_json(REVIEW_FILE, list[Decision])
        decisions += (decision for decision in saved if profiles.keys() >= set(decision[:2]))
        log.info(f"Decisions kept from {previous.path / REVIEW_FILE}: {len(decisions):,}")
    if review is None:
        return merge_decisions(decisions, profiles)
    if is_path(review):
        new_decisions = read_review_sheet(review, list(profiles), run.options.encoding)
    else:
        new_decisions = list(review) if isinstance(review, Iterable) else [review]
    if not all(isinstance(decision, Decision) for decision in new_decisions):
        raise UserError(
            "Give the review as the path of a sheet, or as a list of fewglot.Decision.",
            code="invalid_input_type",
            parameter="review",
        )
    if not new_decisions:
        log.warning("The review has no decisions: no row is accepted, rejected or corrected.")
    decisions = merge_decisions(decisions + new_decisions, profiles)
    accepted_count = sum(decision.action == "accept" for decision in decisions)
    log.info(f"Review: {accepted_count:,} accepted, {len(decisions) - accepted_count:,} rejected")
    return decisions


def describe_decisions(metadata: ModelMetadata, key: str, decisions: Sequence[Decision]) -> None:
    """Record the count and checksum of `decisions`, if any, under `key` of the anchor's data."""
    summary = metadata.data.setdefault(metadata.languages[0], {})
    if decisions:
        summary |= {key: len(decisions), f"{key}_crc": zlib.crc32(repr(decisions).encode())}


@dataclass
class ReviewJob(Job):
    """Adds the decisions of `review` to the alignment in the output directory, without training."""

    review: Review

    def __post_init__(self) -> None:
        self.kind, self.needs_checkpoint = "alignment", False

    def read_inputs(self, run: Run) -> None:
        model = Alignment.from_directory(run.output.final)  # fails on a damaged model
        run.resolver.profiles |= {name: model.get_orthography(name) for name in model.languages}
        self._metadata = model.metadata
        self._decisions = collect_decisions(self.review, run, run.resolver.profiles)

    def resolve_settings(self, run: Run) -> AlignSettings:
        return run.output.final.read_json(CONFIG_FILE, AlignSettings)

    def build_metadata(self, run: Run) -> ModelMetadata:
        changes = {"format_version": FORMAT_VERSION, "verdict": None}
        metadata = self._metadata.model_copy(update=changes, deep=True)
        describe_decisions(metadata, "decisions", self._decisions)
        return metadata

    def build_trainer(self, run: Run) -> None:
        log.info("Nothing is trained. With the text or pairs, a review improves more other entries")

    def write_artifacts(self, run: Run) -> None:
        source = run.output.final.path
        names = {str(file) for file in list_owned_files(source)}
        run.directory.copy_files(".", source, [*names - {METADATA_FILE, ORTHOGRAPHY_FILE}])

    def train_model(self, run: Run) -> Verdict:
        if self._decisions:
            run.directory.write_json(REVIEW_FILE, self._decisions)
        assert self._metadata.verdict
        return self._metadata.verdict

    def write_report(self, run: Run) -> None:
        write_alignment_report(run.directory)
