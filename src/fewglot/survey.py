"""The `check` function: the content of input files, and the quality to expect of them."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from fewglot.config import TextSettings, load_settings
from fewglot.data.corpus import Corpus, validate_corpus
from fewglot.data.documents import Document, DocumentKind, PlainText
from fewglot.data.vocabulary import Vocabulary
from fewglot.errors import UserError, format_option
from fewglot.formats.columns import ColumnRequest, select_columns
from fewglot.formats.decoding import Encodings
from fewglot.formats.file_arguments import split_column_name
from fewglot.formats.inputs import LanguageInput, build_input, check_compatible
from fewglot.formats.iterables import TextInput, get_input_name, is_path
from fewglot.formats.pairing import Side, align_sides
from fewglot.formats.registry import read_file
from fewglot.formats.selection import read_input_lines
from fewglot.formats.summary import FileSummary, summarize_document
from fewglot.text.orthography import ProfileResolver, describe_profile
from fewglot.text.tokenization import has_letter

_MAX_VECTORS = 200_000
_FREQUENT_WORD_COUNT = 5
_MIN_SCRIPT_FRACTION = 0.001
_MAX_DUPLICATE_FRACTION = 0.2
_QUALITY_BY_TOKEN_COUNT = (
    (10_000_000, "a dictionary of thousands of words, word vectors that align, and a translator"),
    (
        250_000,
        "a dictionary with 4 to 5 in 10 frequent words right, or 7 if the languages are related, "
        "and a rough translator",
    ),
    (
        150_000,
        "a rough dictionary, with 2 to 4 in 10 frequent words right, or up to 7 if the languages "
        "are related",
    ),
    (
        50_000,
        "a poor dictionary, with 1 or 2 in 10 frequent words right and the verdict 'did not work', "
        "or 3 to 6 if the languages are related",
    ),
    (0, "little more than look-alike words: expect the verdict 'did not work'"),
)
"""(minimum token count, the quality measured at that size in docs/benchmarks.md)"""
_VECTOR_QUALITY = (
    "align and export. Whether they align depends on the text behind them: millions of words on "
    "the same topics, or else seed words."
)
_LEXICON_USES = "a word list: seed words for align, or a test set for evaluate"
_NON_CORPUS_USES = "no training as raw text, but pairs, a word list, translate, parse or convert"


class FileSurvey(BaseModel, frozen=True):
    """The statistics and warnings of one input file."""

    file: str
    contents: FileSummary | None = None
    """What a structured file holds. None for plain text and vectors."""
    column: str | None = None
    """The column of `contents` that is read for the language. None if it is ambiguous."""
    figures: dict[str, int] = {}
    """Statistics by name, such as the token count."""
    scripts: dict[str, float] = {}
    """The fraction of the letters in each script."""
    orthography: list[str] = []
    """The learned orthography profile, in plain sentences."""
    warnings: list[str] = []
    enough_for: str
    """The quality to expect from an input of this size."""


class Survey(BaseModel, frozen=True):
    """The result of `check`: a survey of each language's file, and any validation errors."""

    languages: dict[str, FileSurvey]
    pairs: dict[str, int] = {}
    """For each language that is paired with the first by verse or unit, the number of pairs."""
    problems: list[str]
    """The errors that `align` or `train` would raise for the files."""

    def __str__(self) -> str:
        lines = []
        previous_contents = None
        for language, file_survey in self.languages.items():
            lines += [f"{language}: {file_survey.file}"]
            if (contents := file_survey.contents) and contents != previous_contents:
                lines += _format_row("holds", contents.format_lines())
            previous_contents = contents
            if contents and file_survey.column and len(contents.columns) > 1:
                lines += _format_row("read from", [f"#{file_survey.column}"])
            for name, value in file_survey.figures.items():
                lines += _format_row(name.replace("_", " "), [f"{value:,}"])
            if scripts := [f"{name} {value:.1%}" for name, value in file_survey.scripts.items()]:
                lines += _format_row("scripts", [", ".join(scripts)])
            lines += _format_row("orthography", file_survey.orthography)
            lines += _format_row("enough for", [file_survey.enough_for])
            for warning in file_survey.warnings:
                lines += _format_row("warning", [warning])
        first_language = next(iter(self.languages))
        lines += [f"Pairs of {first_language} and {name}: {n:,}" for name, n in self.pairs.items()]
        corpus_count = sum(bool(file_survey.figures) for file_survey in self.languages.values())
        if corpus_count > 1 and any(self.pairs.values()):
            lines += [
                "'enough for' assumes unpaired text. These files have pairs, which give a far "
                f"better dictionary: use align with {format_option('pairs')}."
            ]
        elif corpus_count > 1:
            lines += ["A pair of languages is as good as its smaller text, if their topics match."]
        if corpus_count and not any(self.pairs.values()):
            lines += [
                "If you have translated sentences, even a thousand, use align with "
                f"{format_option('pairs')}: it needs far less text."
            ]
        return "\n".join(lines)


def _format_row(label: str, values: Sequence[str]) -> list[str]:
    return [f"  {'' if index else label:24}{value}" for index, value in enumerate(values)]


def check(
    files: Mapping[str, TextInput],
    *,
    settings: Mapping[str, Any] | None = None,
    encoding: Encodings = "utf-8",
) -> Survey:
    """Return the content and statistics of `files`, which maps languages to text or vectors.

    `settings` may correct a learned orthography, with keys `orthography.LANG.KEY`. Nothing is
    trained or written.
    """
    if not files:
        raise UserError(
            "Give one or more files, such as en=english.txt fr=french.txt.",
            code="no_input",
            parameter="files",
        )
    resolver = ProfileResolver(load_settings(TextSettings, "check", None, settings).orthography)
    resolver.check_languages(files)
    names = {language: get_input_name(text, language) for language, text in files.items()}
    summaries, sides, problems = _open_structured_files(files, encoding)
    surveys: dict[str, FileSurvey] = {}
    usable_inputs: dict[str, LanguageInput] = {}
    for language, file in names.items():
        summary, side = summaries.get(language), sides.get(language)
        if summary and not side:
            survey = FileSurvey(file=file, enough_for="nothing, until a column is selected")
        elif summary and summary.kind == DocumentKind.LEXICON:
            survey = FileSurvey(file=file, enough_for=_LEXICON_USES)
        else:
            text = files[language]
            lines = side.iterate_lines() if side else read_input_lines(text, encoding, language)
            language_input = build_input(lines, text, language, _MAX_VECTORS, resolver)
            survey = _survey_file(language_input, file)
            try:
                if isinstance(language_input, Corpus):
                    validate_corpus(language_input, file)
                usable_inputs[language] = language_input
            except UserError as error:
                # A short book or a table of words is valid input elsewhere.
                (survey.warnings if summary else problems).append(str(error))
                uses = _NON_CORPUS_USES if summary else "nothing"
                survey = survey.model_copy(update={"enough_for": uses})
        fields = {"contents": summary, "column": side and side.column_name}
        surveys[language] = survey.model_copy(update=fields)
    try:
        check_compatible(usable_inputs, names)
    except UserError as error:
        problems.append(str(error))
    return Survey(languages=surveys, pairs=_count_pairs(list(files), sides), problems=problems)


def _open_structured_files(
    files: Mapping[str, TextInput], encoding: Encodings
) -> tuple[dict[str, FileSummary], dict[str, Side], list[str]]:
    """Return the summaries and the selected columns by language, and the selection errors."""
    requests_by_path: dict[Path, list[ColumnRequest]] = defaultdict(list)
    for language, file in files.items():
        path, column_name = split_column_name(file) if is_path(file) else (None, None)
        if path and (path.is_file() or path.is_dir()):  # a pipe can be read only once
            requests_by_path[path].append(ColumnRequest(language, column_name))
    summaries: dict[str, FileSummary] = {}
    sides: dict[str, Side] = {}
    problems = []
    for path, requests in requests_by_path.items():
        languages = [str(request.language) for request in requests]
        hints = [str(request.name or request.language) for request in requests]
        expect_table = any(request.name for request in requests)
        file_format, document = read_file(path, encoding, hints, expect_table=expect_table)
        if not isinstance(document, Document):
            continue
        summaries |= dict.fromkeys(languages, summarize_document(document, file_format))
        try:
            columns = select_columns(document, requests)
        except UserError as error:
            problems.append(str(error))
            continue
        for language, column in zip(languages, columns, strict=True):
            sides[language] = Side(language, document, column.name)
    return summaries, sides, problems


def _count_pairs(languages: Sequence[str], sides: Mapping[str, Side]) -> dict[str, int]:
    """Return the number of units that each linked language shares with the first."""
    first, *others = map(sides.get, languages)
    counts = {}
    for other in others:
        if first and other and _are_linked(first.content, other.content):
            try:
                counts[other.language] = sum(1 for _ in align_sides([first, other]))
            except UserError:  # different books are still raw text
                counts[other.language] = 0
    return counts


def _are_linked(first: Document | PlainText, second: Document | PlainText) -> bool:
    return first is second or all(
        isinstance(content, Document) and content.kind == DocumentKind.SCRIPTURE
        for content in (first, second)
    )


def _survey_file(language_input: LanguageInput, file: str) -> FileSurvey:
    scripts, mixed_script_words = _measure_scripts(language_input.vocabulary)
    warnings = []
    if mixed_script_words:
        warnings.append(
            f"Some words mix scripts ({len(mixed_script_words):,}), such as "
            f"{mixed_script_words[0]}. Look-alike letters from another script make one word "
            "into two."
        )
    if not isinstance(language_input, Corpus):
        statistics = {
            "vectors": len(language_input.vocabulary),
            "dimensions": language_input.dimensions,
        }
        expected_quality, orthography = _VECTOR_QUALITY, []
    else:
        statistics = _compute_corpus_statistics(language_input)
        orthography = describe_profile(language_input.orthography)
        duplicate_fraction = statistics["duplicate_sentences"] / max(1, statistics["sentences"])
        if duplicate_fraction > _MAX_DUPLICATE_FRACTION:
            warnings.append(
                f"{duplicate_fraction:.0%} of the sentences are duplicates. They add nothing, and "
                "no verdict counts them: remove them."
            )
        token_count = language_input.deduplicated.spool.token_count
        qualities = (text for minimum, text in _QUALITY_BY_TOKEN_COUNT if token_count >= minimum)
        expected_quality = next(qualities)
    return FileSurvey(
        file=file,
        figures=statistics,
        scripts=scripts,
        orthography=orthography,
        warnings=warnings,
        enough_for=expected_quality,
    )


def _compute_corpus_statistics(corpus: Corpus) -> dict[str, int]:
    vocabulary = corpus.vocabulary
    counts = [
        count
        for word, count in zip(vocabulary.words, vocabulary.counts, strict=True)
        if has_letter(word)
    ]
    sentence_count = corpus.spool.sentence_count
    return {
        "sentences": sentence_count,
        "duplicate_sentences": sentence_count - corpus.deduplicated.spool.sentence_count,
        "tokens": corpus.spool.token_count,
        "distinct_words": len(counts),
        f"words_seen_{_FREQUENT_WORD_COUNT}+_times": sum(
            count >= _FREQUENT_WORD_COUNT for count in counts
        ),
        "words_seen_once": counts.count(1),
    }


def _measure_scripts(vocabulary: Vocabulary) -> tuple[dict[str, float], list[str]]:
    """Return each script's fraction of the letters, and the words that mix Cyrillic and Latin."""
    letters = set("".join(vocabulary.words))
    # A letter's Unicode name starts with its script. Modifier letters have no script.
    script_by_letter = {
        letter: unicodedata.name(letter, "other").split()[0].split("-")[0].title()
        for letter in letters
        if unicodedata.category(letter) in ("Lu", "Ll", "Lt", "Lo")
    }
    totals: Counter[str] = Counter()
    mixed_script_words = []
    for word, count in zip(vocabulary.words, vocabulary.counts, strict=True):
        scripts = [script_by_letter[letter] for letter in word if letter in script_by_letter]
        for script in set(scripts):
            totals[script] += scripts.count(script) * max(1, count)
        if {"Latin", "Cyrillic"} <= set(scripts):
            mixed_script_words.append(word)
    fractions = {script: count / totals.total() for script, count in totals.most_common()}
    return {
        name: round(fraction, 4)
        for name, fraction in fractions.items()
        if fraction >= _MIN_SCRIPT_FRACTION
    }, mixed_script_words
