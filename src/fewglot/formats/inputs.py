"""Reading and validating each language's input: raw text in any format, or word vectors."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, combinations, islice
from pathlib import Path

from fewglot.data.corpus import Corpus, build_corpus, validate_corpus
from fewglot.data.same_language import compare_counts, compare_ranks
from fewglot.data.vectors import WordVectors
from fewglot.errors import UserError
from fewglot.formats.decoding import Encodings
from fewglot.formats.iterables import TextInput, get_input_name, is_path
from fewglot.formats.selection import open_inputs
from fewglot.formats.word2vec import SAMPLE_LINE_COUNT, looks_like_vectors, read_vectors
from fewglot.text.orthography import ProfileResolver

log = logging.getLogger(__name__)

type LanguageInput = Corpus | WordVectors

UNNAMED_LANGUAGE = "text"
"""The name of the language of an input that is given without one."""


def read_input(
    text: TextInput,
    encoding: Encodings,
    max_vectors: int | None,
    language: str | None = None,
    resolver: ProfileResolver | None = None,
) -> LanguageInput:
    """Return the corpus or vectors of `language` in `text`. One pass is made, so pipes work.

    At most `max_vectors` vectors are read, and None rejects vectors. `resolver` gives the profile.
    """
    lines = open_inputs({language: text}, encoding)[0].iterate_lines()
    return build_input(lines, text, language, max_vectors, resolver or ProfileResolver())


def detect_vectors(lines: Iterable[str], text: TextInput) -> tuple[bool, Iterator[str]]:
    """Return whether the raw `lines` of `text` are word vectors, and all of `lines` again."""
    remaining = iter(lines)
    sample_lines = list(islice(remaining, SAMPLE_LINE_COUNT))
    has_vector_suffix = is_path(text) and ".vec" in Path(text).suffixes[-2:]
    return has_vector_suffix or looks_like_vectors(sample_lines), chain(sample_lines, remaining)


def build_input(
    lines: Iterable[str],
    text: TextInput,
    language: str | None,
    max_vectors: int | None,
    resolver: ProfileResolver,
) -> LanguageInput:
    """Return the corpus or vectors of `language` in the raw `lines`, which are read from `text`."""
    name, key = get_input_name(text, language), language or UNNAMED_LANGUAGE
    has_vectors, lines = detect_vectors(lines, text)
    if not has_vectors:
        lines = resolver.add_sample(key, lines)
        return build_corpus(lines, resolver.resolve_profile(key))
    if max_vectors is None:
        raise UserError(
            "these are word vectors. Give raw text here.", code="expected_raw_text", path=name
        )
    vectors = read_vectors(lines, name, max_vectors)
    vocabulary = vectors.vocabulary.with_orthography(resolver.resolve_profile(key))
    return replace(vectors, vocabulary=vocabulary)


def read_corpus(
    text: TextInput,
    encoding: Encodings,
    language: str | None = None,
    resolver: ProfileResolver | None = None,
) -> Corpus:
    """Return the validated corpus of `language` in `text`. Vectors raise a UserError."""
    corpus = read_input(text, encoding, None, language, resolver)
    assert isinstance(corpus, Corpus)
    validate_corpus(corpus, get_input_name(text, language))
    return corpus


def read_inputs(
    texts: Mapping[str, TextInput],
    encoding: Encodings,
    max_vectors: int | None,
    resolver: ProfileResolver | None = None,
) -> dict[str, LanguageInput]:
    """Return the validated corpus or vectors of each language in `texts`."""
    check_language_count(texts)
    resolver = resolver or ProfileResolver()
    resolver.check_languages(texts)
    inputs: dict[str, LanguageInput] = {}
    sides = open_inputs(texts, encoding)
    for (language, text), side in zip(texts.items(), sides, strict=True):
        language_input = build_input(side.iterate_lines(), text, language, max_vectors, resolver)
        if isinstance(language_input, Corpus):
            validate_corpus(language_input, get_input_name(text, language))
        log.info(f"{language}: {language_input}")
        inputs[language] = language_input
    check_compatible(inputs, texts)
    return inputs


def check_language_count(languages: Collection[str]) -> None:
    """Raise a UserError if there are fewer than two `languages`."""
    if len(languages) < 2:
        raise UserError(
            "Give text in two or more languages, such as en=english.txt fr=french.txt.",
            code="too_few_languages",
        )


def check_compatible(inputs: Mapping[str, LanguageInput], texts: Mapping[str, TextInput]) -> None:
    """Raise a UserError if two `inputs` share content or language, or differ in dimensions."""
    for (first_language, first), (second_language, second) in combinations(inputs.items(), 2):
        languages = first_language, second_language
        file_names = " and ".join(f"{get_input_name(texts[name])} ({name})" for name in languages)
        if first.digest == second.digest:
            content = "text" if isinstance(first, Corpus) else "vectors"
            raise UserError(
                f"{file_names} hold the same {content}. Give each language its own file.",
                code="identical_inputs",
            )
        _check_different_languages(first, second, file_names)
        if isinstance(first, Corpus) or isinstance(second, Corpus):
            continue
        if first.dimensions != second.dimensions:
            raise UserError(
                f"{file_names} have {first.dimensions} and {second.dimensions} dimensions. "
                "Give vectors of equal dimensions, or raw text.",
                code="dimension_mismatch",
            )


def _check_different_languages(
    first: LanguageInput, second: LanguageInput, file_names: str
) -> None:
    if isinstance(first, Corpus) and isinstance(second, Corpus):
        similarity = compare_counts(first.deduplicated.vocabulary, second.deduplicated.vocabulary)
    else:
        similarity = compare_ranks(first.vocabulary, second.vocabulary)
    if similarity == "indistinguishable":
        raise UserError(
            f"{file_names} are in the same language: every frequent word is about as common in "
            "one as in the other. Check the file names, and give each language its own text.",
            code="same_language",
        )
    if similarity == "similar":
        log.warning(
            f"{file_names} may be in the same language: they share nearly all their frequent "
            "words. Check the file names, unless these are two closely related dialects."
        )
