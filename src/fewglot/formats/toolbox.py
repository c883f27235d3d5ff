"""Toolbox and Shoebox databases: interlinear texts, and lexicons in MDF.

`clldutils.sfm` is not used: it appends a field whose marker holds a dot, a hyphen or a non-ASCII
letter to the previous field, marker included.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from fewglot.data.documents import (
    GLOSS_SEPARATOR,
    Column,
    Document,
    DocumentKind,
    Role,
    Unit,
    UnitStore,
)
from fewglot.errors import UserError
from fewglot.formats.labels import (
    are_identifiers,
    classify_column,
    compute_mean_word_count,
    split_label,
)
from fewglot.formats.sources import Source
from fewglot.text.tokenization import normalize_unit_text

type Field = tuple[str, str]
"""A marker without its backslash, and its value."""

_FIELD_START = re.compile(r"^[ \t]*\\(\S+)", re.MULTILINE)
_CHARACTER_STYLE = re.compile(r"\|\w+\{([^{}]*)\}|\bfv:(?=\w)")
_HEADWORD_MARKERS = ("lx", "lex", "hw")
_REFERENCE_MARKERS = ("ref", "rf")
_TITLE_MARKERS = ("id", "name", "itm")
_SUBENTRY_MARKER = "se"
_TRANSCRIPTION = re.compile(r"t|tx|txt|text|trs|utt")
_FREE_TRANSLATION = re.compile(r"f|f[tenrg]|ft\w{1,3}|tr|tf|(?:f|ft|tr)[-_].+")
_INTERLINEAR = re.compile(
    r"(?:m|m[brg]|morph|g|g[elnr]\w?|gloss|p|ps|ph|n|nt|nq|cmt|com|dt|so|sp|snd|lt|lit|ELAN\w+)"
    r"(?:[-_].+)?"
)
_GLOSS = re.compile(r"g|g[a-uw-z]|gloss|g[A-Z]\w*|(?:g|ge|gl|gloss)[-_].+")
_DEFINITION = re.compile(r"d|d[enrf]|def|(?:d|de|def)[-_].+")
_MIN_COVERAGE = 0.02
"""A marker in a smaller fraction of the records is not taken for a language."""


def read_toolbox(source: Source) -> Document:
    """Read one unit for each record of a text, or for each entry and subentry of a lexicon."""
    fields = _parse_fields("".join(source.read_lines()))
    if not fields:
        raise UserError(
            "no line starts with a marker such as \\lx or \\tx, so this is "
            "neither Toolbox nor USFM. If it is plain text, give it the extension .txt.",
            code="invalid_toolbox",
            path=source.name,
        )
    counts = Counter(marker for marker, _ in fields)
    record_marker = _find_record_marker(counts)
    record_values = [value for marker, value in fields if marker == record_marker and value]
    is_lexicon = record_marker in _HEADWORD_MARKERS or (
        record_marker not in _REFERENCE_MARKERS
        and not any(map(_TRANSCRIPTION.fullmatch, counts))
        and not are_identifiers(record_values)
        and compute_mean_word_count(record_values) < 2
    )
    if is_lexicon:
        units = UnitStore(_iterate_entries(fields, record_marker))
        columns = _describe_lexicon(units, record_marker)
        return Document(source.name, DocumentKind.LEXICON, columns, units, "entries", False)
    is_reference = record_marker in _REFERENCE_MARKERS + _TITLE_MARKERS
    units = UnitStore(_iterate_records(fields, record_marker, is_reference))
    columns = [_describe_text_column(marker, units) for marker in units.counts]
    return Document(source.name, DocumentKind.TEXT, columns, units, "records", is_reference)


def _parse_fields(content: str) -> list[Field]:
    _, *parts = _FIELD_START.split(content)
    return [
        (marker, normalize_unit_text(_CHARACTER_STYLE.sub(r"\1", value)))
        for marker, value in zip(parts[::2], parts[1::2], strict=True)
        if not marker.startswith("_")  # a header field such as \_sh
    ]


def _find_record_marker(counts: Counter[str]) -> str:
    standard = (marker for marker in counts if marker in _HEADWORD_MARKERS + _REFERENCE_MARKERS)
    # A record may have several text lines, but has about one free translation.
    translation_counts = [n for marker, n in counts.items() if _FREE_TRANSLATION.fullmatch(marker)]
    min_count = max(translation_counts, default=max(counts.values()) / 2) / 2
    frequent = (marker for marker, count in counts.items() if count > min_count)
    return next(standard, None) or next(frequent)


def _split_records(
    fields: Sequence[Field], start_markers: Sequence[str]
) -> Iterator[dict[str, list[str]]]:
    """Yield the non-empty values by marker. The first key is the marker that starts the record."""
    record: dict[str, list[str]] = defaultdict(list)
    for marker, value in fields:
        if marker in start_markers:
            if record:
                yield record
            record = defaultdict(list, {marker: []})
        if value:
            record[marker].append(value)
    if record:
        yield record


def _iterate_entries(fields: Sequence[Field], headword_marker: str) -> Iterator[Unit]:
    start_markers = (headword_marker, _SUBENTRY_MARKER)
    for number, record in enumerate(_split_records(fields, start_markers), start=1):
        if headwords := record.pop(headword_marker, None) or record.pop(_SUBENTRY_MARKER, None):
            texts = {key: GLOSS_SEPARATOR.join(dict.fromkeys(v)) for key, v in record.items() if v}
            yield Unit(str(number), {headword_marker: headwords[0]} | texts)


def _iterate_records(
    fields: Sequence[Field], record_marker: str, is_reference: bool
) -> Iterator[Unit]:
    title, number = "", 0
    for record in _split_records(fields, (record_marker, "id")):
        if record_marker not in record:  # the header of a text
            title = " ".join(record.get("id", []))
            if not any(map(_TRANSCRIPTION.fullmatch, record)):
                continue
        number += 1
        reference = " ".join(record.pop(record_marker, [])) if is_reference else ""
        reference = reference or str(number)
        if title and not any(map(str.isalpha, reference)):
            reference = f"{title} {reference}"
        yield Unit(reference, {key: " ".join(values) for key, values in record.items() if values})


def _get_aliases(marker: str) -> tuple[str, ...]:
    return (f"\\{marker}", *split_label(marker)[1:])


def _describe_text_column(marker: str, units: UnitStore) -> Column:
    if _TRANSCRIPTION.fullmatch(marker):
        role = Role.PRIMARY
    elif _FREE_TRANSLATION.fullmatch(marker):
        role = Role.TRANSLATION
    elif marker in ("p", "ps"):
        role = Role.PART_OF_SPEECH
    elif (
        _INTERLINEAR.fullmatch(marker)
        or marker in _TITLE_MARKERS
        or units.counts[marker] < _MIN_COVERAGE * len(units)
    ):
        role = Role.ANNOTATION
    else:
        role = classify_column(marker, units.samples[marker]) or Role.LANGUAGE
    return Column(marker, role, _get_aliases(marker))


def _describe_lexicon(units: UnitStore, headword_marker: str) -> list[Column]:
    gloss_pattern = _GLOSS if any(map(_GLOSS.fullmatch, units.counts)) else _DEFINITION
    columns = []
    for marker in units.counts:
        aliases = _get_aliases(marker)
        if marker == headword_marker:
            role = Role.PRIMARY
        elif gloss_pattern.fullmatch(marker):
            role = Role.TRANSLATION
            if marker in ("ge", "de"):  # MDF defines these two as English
                aliases += ("en", "eng", "english")
        else:
            role = Role.PART_OF_SPEECH if marker in ("p", "ps", "pos") else Role.ANNOTATION
        columns.append(Column(marker, role, aliases))
    return columns
