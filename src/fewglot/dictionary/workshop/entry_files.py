"""Exporting a dictionary as a review sheet or as LIFT."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from fewglot.config import FilePath
from fewglot.data.documents import Example, LexicalEntry, SenseEvidence
from fewglot.dictionary import DEFAULT_EXPORT_CONFIDENCE
from fewglot.dictionary.decisions import select_pairs
from fewglot.dictionary.entries import Entry
from fewglot.dictionary.workshop.examples import find_examples
from fewglot.dictionary.workshop.interface import Dictionary
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.formats.iterables import TextInput, is_path
from fewglot.formats.lift import write_lift
from fewglot.formats.review_marks import ACCEPT, REJECT
from fewglot.formats.review_workbook import SheetRow, write_review_workbook
from fewglot.formats.selection import FileSpec
from fewglot.storage.exports import check_output_file, write_export
from fewglot.text.tokenization import has_letter

log = logging.getLogger(__name__)

_SHEET_SUFFIX, _LIFT_SUFFIX = ".xlsx", ".lift"
_LIFT_EXAMPLE_COUNT = 2


@dataclass(frozen=True)
class EntryExport:
    """The entries of one direction of a dictionary. See `Alignment.export_dictionary`."""

    dictionary: Dictionary
    direction: tuple[str, str]
    pairs: Sequence[Mapping[str, TextInput]]
    top: int
    min_confidence: float | None
    writing_systems: Mapping[str, str]
    encoding: Encodings

    def write_file(self, output: FilePath, overwrite: bool) -> Path:
        """Write the entries to `output`, in the format that its extension names, and return it."""
        path = Path(output)
        self._check_options(path)
        texts = [text for files in self.pairs for text in files.values()]
        inputs = [FileSpec.parse(text).path or "" for text in texts if is_path(text)]
        check_output_file(path, overwrite, inputs)
        is_sheet = path.suffix.lower() == _SHEET_SUFFIX
        # It replaces only an unedited export, so a reviewer's decisions are never overwritten.
        write_export(
            path.parent, {path: self._write_sheet if is_sheet else self._write_lift}, overwrite
        )
        return path

    @property
    def _threshold(self) -> float:
        return DEFAULT_EXPORT_CONFIDENCE if self.min_confidence is None else self.min_confidence

    def _check_options(self, path: Path) -> None:
        self.dictionary.metadata.check_direction(*self.direction)
        for language in self.writing_systems:
            self.dictionary.metadata.check_language(language)
        if path.suffix.lower() not in (_SHEET_SUFFIX, _LIFT_SUFFIX):
            raise UserError(
                f"a dictionary is written as a review sheet ({_SHEET_SUFFIX}) or for FLEx "
                f"({_LIFT_SUFFIX}). Give one of these extensions. For TSV, run lookup.",
                code="unknown_output_format",
                path=path,
            )
        for parameter, value, is_valid, remedy in (
            ("top", self.top, self.top > 0, "above zero"),
            ("min_confidence", self.min_confidence, 0 <= self._threshold <= 1, "from 0 to 1"),
        ):
            if not is_valid:
                raise UserError(
                    f"{format_option(parameter, value)}: give a number {remedy}.",
                    code="invalid_option",
                    parameter=parameter,
                )

    def _select_entries(self, *, include_best: bool) -> list[Entry]:
        """Return the accepted entries and the confident ones, by descending headword frequency.

        `include_best` adds each word's first entry, whatever its confidence.
        """

        def is_selected(rank: int, entry: Entry) -> bool:
            is_confident = entry.score >= self._threshold or (include_best and rank == 0)
            return entry.is_accepted or (
                is_confident and rank < self.top and has_letter(entry.source)
            )

        stream = self.dictionary.stream(None, *self.direction, top=self._get_search_depth())
        entries = [
            entry
            for _, group in groupby(stream, attrgetter("source"))
            for rank, entry in enumerate(group)
            if is_selected(rank, entry)
        ]
        if not entries:
            raise UserError(
                f"No entry has a confidence of {self._threshold} or more. "
                f"To export the others, give {format_option('min_confidence', 0)}.",
                code="no_entries",
                parameter="min_confidence",
            )
        return entries

    def _get_search_depth(self) -> int:
        accepted = select_pairs(self.dictionary.decisions, self.direction, "accept")
        return max([self.top, *Counter(source.casefold() for source, _ in accepted).values()])

    def _find_examples(self, entries: Sequence[Entry], count: int) -> list[list[Example]]:
        if not self.pairs:
            return [[] for _ in entries]
        arguments = entries, self.direction, self.pairs, count, self.encoding
        return find_examples(self.dictionary, *arguments, skip_private=True)

    def _write_sheet(self, path: Path) -> None:
        # The words with the least confident translations are those that most need a correction.
        entries = self._select_entries(include_best=self.min_confidence is None)
        rows = [
            SheetRow(*entry, entry.link_count, entry.stem, ACCEPT * entry.is_accepted, *examples)
            for entry, examples in zip(entries, self._find_examples(entries, 1), strict=True)
        ]
        # With the rejections, the newest sheet alone repeats the whole review.
        rejected_pairs = select_pairs(self.dictionary.decisions, self.direction, "reject")
        rows += [SheetRow(*pair, 0.0, 0, decision=REJECT) for pair in rejected_pairs]
        write_review_workbook(path, *self.direction, rows)
        log.info(f"{len(rows):,} rows from {' to '.join(self.direction)}")

    def _write_lift(self, path: Path) -> None:
        groups = _group_forms(self._select_entries(include_best=False))
        senses = [entry for _, entries in groups.values() for entry in entries]
        examples = iter(self._find_examples(senses, _LIFT_EXAMPLE_COUNT))
        tags = [self.writing_systems.get(language, language) for language in self.direction]
        lexical_entries = [
            LexicalEntry(
                headword,
                [{tags[1]: entry.target} for entry in entries],
                variants=variants,
                evidence=[SenseEvidence(_format_note(entry), next(examples)) for entry in entries],
            )
            for headword, (variants, entries) in groups.items()
        ]
        write_lift(path, tags, lexical_entries, identify_senses_by_gloss=True)
        log.info(f"{len(groups):,} {self.direction[0]} headwords with {len(senses):,} senses")


def _group_forms(entries: Sequence[Entry]) -> dict[str, tuple[list[str], list[Entry]]]:
    """Return the variants and the senses of each headword.

    A form is a variant of its stem's citation form only if that has its best translation and all
    its accepted ones, so a false stem group hides no word.
    """
    senses = {source: list(group) for source, group in groupby(entries, attrgetter("source"))}
    groups: dict[str, tuple[list[str], list[Entry]]] = {form: ([], senses[form]) for form in senses}
    for form, (best, *others) in senses.items():
        if best.stem == form or best.stem not in groups:
            continue
        stem_senses = senses[best.stem]
        accepted = {entry.target for entry in (best, *others) if entry.is_accepted}
        has_best = best.target_stem in {entry.target_stem for entry in stem_senses}
        if has_best and accepted <= {entry.target for entry in stem_senses}:
            groups[best.stem][0].append(form)
            del groups[form]
    return groups


def _format_note(entry: Entry) -> str:
    status = "accepted" if entry.is_accepted else f"not reviewed, confidence {entry.score:.2f}"
    return f"fewglot: {status}" + (f", count {entry.link_count}" if entry.link_count else "")
