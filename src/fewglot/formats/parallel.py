"""Reading parallel files (bitexts), and the corpora of a word-level translator."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from fewglot.data.bitext import Bitext, TranslationData, merge_in_order
from fewglot.data.corpus import Corpus, build_corpus, validate_corpus
from fewglot.data.documents import PlainText
from fewglot.data.misalignment import check_line_alignment
from fewglot.data.spool import PairSpool
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.formats.inputs import (
    LanguageInput,
    build_input,
    check_compatible,
    check_language_count,
    detect_vectors,
)
from fewglot.formats.iterables import TextInput, get_input_name
from fewglot.formats.pairing import Side, align_sides
from fewglot.formats.selection import open_inputs
from fewglot.formats.text import log_skipped_rows, zip_parallel_lines
from fewglot.text.orthography import ProfileResolver

log = logging.getLogger(__name__)

type ParallelFiles = Mapping[str, TextInput] | Sequence[Mapping[str, TextInput]]
"""Two parallel inputs by language, or a sequence of such mappings."""


class _RawBitext(NamedTuple):
    """Pairs that are read, but not yet normalized by their languages' profiles."""

    languages: tuple[str, str]
    lines: PairSpool
    name: str
    unit_ids: Sequence[str]
    """The id of each pair in a structured file. Empty for plain lines."""


def read_translation_data(
    texts: Mapping[str, TextInput],
    pairs: ParallelFiles,
    encoding: Encodings,
    resolver: ProfileResolver | None = None,
) -> TranslationData:
    """Return each language's corpus, from `texts` and its side of `pairs`, and the bitexts."""
    inputs, bitexts = read_texts_and_pairs(texts, pairs, encoding, None, resolver)
    corpora = {name: corpus for name, corpus in inputs.items() if isinstance(corpus, Corpus)}
    return TranslationData(corpora, bitexts)


def read_texts_and_pairs(
    texts: Mapping[str, TextInput],
    pairs: ParallelFiles,
    encoding: Encodings,
    max_vectors: int | None,
    resolver: ProfileResolver | None = None,
) -> tuple[dict[str, LanguageInput], list[Bitext]]:
    """Return each language's input, and one bitext for each language pair of `pairs`.

    An input is the corpus of the language's `texts` and its side of `pairs`, or else at most
    `max_vectors` vectors from `texts`. None rejects vectors.
    """
    resolver = resolver or ProfileResolver()
    languages = list(dict.fromkeys(chain(texts, *list_file_pairs(pairs))))
    resolver.check_languages(languages)
    raw_bitexts = [_read_raw_bitext(files, encoding, "pairs") for files in list_file_pairs(pairs)]
    check_language_count(languages)
    # Sampled before the pairs are normalized, since one profile covers both.
    raw_lines, has_vectors = {}, {}
    for language, side in zip(texts, open_inputs(texts, encoding), strict=True):
        has_vectors[language], lines = detect_vectors(side.iterate_lines(), texts[language])
        raw_lines[language] = (
            lines if has_vectors[language] else resolver.add_sample(language, lines)
        )
    bitexts = _normalize_bitexts(raw_bitexts, resolver, "pairs")
    names = {language: get_input_name(text, language) for language, text in texts.items()}
    for bitext in bitexts:
        names |= {language: bitext.name for language in bitext.languages if language not in names}
    merged = merge_in_order(bitexts, languages)
    inputs: dict[str, LanguageInput] = {}
    for language, name in names.items():
        pair_lines = () if has_vectors.get(language) else _iterate_side(merged, language)
        lines = chain(raw_lines.get(language, ()), pair_lines)
        if language in texts:
            content = build_input(lines, texts[language], language, max_vectors, resolver)
        else:
            if texts:
                log.warning(
                    f"'{language}' has no raw text, so it is learned from its pairs alone. "
                    f"The languages with raw text are named {', '.join(texts)}."
                )
            content = build_corpus(lines, resolver.resolve_profile(language))
        if isinstance(content, Corpus):
            validate_corpus(content, name)
        log.info(f"{language}: {content}")
        inputs[language] = content
    check_compatible(inputs, names)
    for bitext in bitexts:
        if not any(map(has_vectors.get, bitext.languages)):  # vectors have no word counts
            bitext.check_languages({name: content.vocabulary for name, content in inputs.items()})
    return inputs, merged


def read_bitexts(
    files: ParallelFiles,
    encoding: Encodings,
    parameter: str = "pairs",
    resolver: ProfileResolver | None = None,
) -> list[Bitext]:
    """Return one validated bitext for each item of `files`, without pairs that have an empty side.

    Errors name the option `parameter`. `resolver` gives the profiles that normalize the lines.
    """
    raw_bitexts = [_read_raw_bitext(item, encoding, parameter) for item in list_file_pairs(files)]
    return _normalize_bitexts(raw_bitexts, resolver or ProfileResolver(), parameter)


def read_bitext(
    files: Mapping[str, TextInput],
    encoding: Encodings,
    parameter: str = "pairs",
    resolver: ProfileResolver | None = None,
) -> Bitext:
    """Return the result of `read_bitexts` for the two inputs `files`."""
    return read_bitexts(files, encoding, parameter, resolver)[0]


def open_parallel_lines(
    files: Mapping[str, TextInput], encoding: Encodings = "utf-8"
) -> Iterator[tuple[str, str]]:
    """Return the pairs of the two inputs `files`, with their U+200B, for any profile to normalize.

    Plain lines may be empty. Units of structured files that lack a side are skipped and logged.
    """
    return _pair_sides(open_inputs(files, encoding), [])


def list_file_pairs(files: ParallelFiles) -> Sequence[Mapping[str, TextInput]]:
    """Return `files` as a list of mappings, or raise a UserError if it has another shape."""
    file_pairs = [files] if isinstance(files, Mapping) else list(files)
    if not all(isinstance(item, Mapping) for item in file_pairs):
        raise UserError(
            "Give parallel text as a mapping from each of two languages to its file or its lines, "
            "such as {'en': english_lines, 'fr': french_lines}.",
            code="invalid_input_type",
        )
    return file_pairs


def _pair_sides(sides: Sequence[Side], unit_ids: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the pairs of two `sides`. For structured files, append each pair's id to `unit_ids`."""
    plain_texts = [side.content for side in sides if isinstance(side.content, PlainText)]
    if len(plain_texts) == len(sides):
        yield from zip_parallel_lines(plain_texts)
        return
    for unit in align_sides(sides):
        unit_ids.append(unit.id)
        yield unit.texts[sides[0].language], unit.texts[sides[1].language]


def _read_raw_bitext(
    files: Mapping[str, TextInput], encoding: Encodings, parameter: str
) -> _RawBitext:
    if len(files) != 2:
        example = format_option(parameter, {"en": "a.txt", "fr": "b.txt"})
        raise UserError(
            f"{format_option(parameter)} takes two languages, such as: {example}",
            code="invalid_language_pair",
            parameter=parameter,
        )
    source, target = files
    unit_ids: list[str] = []
    lines = PairSpool(_pair_sides(open_inputs(files, encoding), unit_ids))
    name = " and ".join(get_input_name(text, language) for language, text in files.items())
    return _RawBitext((source, target), lines, name, unit_ids)


def _normalize_bitexts(
    raw_bitexts: Sequence[_RawBitext], resolver: ProfileResolver, parameter: str
) -> list[Bitext]:
    for raw in raw_bitexts:
        for side, language in enumerate(raw.languages):
            resolver.add_sample(language, (pair[side] for pair in raw.lines if all(pair)))
    return [_normalize_bitext(raw, resolver, parameter) for raw in raw_bitexts]


def _normalize_bitext(raw: _RawBitext, resolver: ProfileResolver, parameter: str) -> Bitext:
    name = raw.name
    if all(first == second for first, second in raw.lines):
        raise UserError(
            f"{name} hold the same text. Give each language its own file.",
            code="identical_inputs",
            parameter=parameter,
        )
    profiles = {language: resolver.resolve_profile(language) for language in raw.languages}
    source, target = profiles.values()
    lines = PairSpool((source.normalize(pair[0]), target.normalize(pair[1])) for pair in raw.lines)
    check_line_alignment(lines, name, raw.unit_ids)
    incomplete_line_numbers = [
        number for number, pair in enumerate(lines, 1) if any(pair) and not all(pair)
    ]
    log_skipped_rows(name, {"with one side empty": incomplete_line_numbers})
    if not (lines := PairSpool(filter(all, lines))):
        raise UserError(
            "no line has text in both files.", code="empty_input", parameter=parameter, path=name
        )
    return Bitext(raw.languages, lines, name, orthographies=profiles)


def _iterate_side(bitexts: Iterable[Bitext], language: str) -> Iterator[str]:
    for bitext in bitexts:
        if language in bitext.languages:
            side = bitext.languages.index(language)
            yield from (pair[side] for pair in bitext.lines)
