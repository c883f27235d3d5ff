"""Chooses the columns of a document that `LANG=FILE` and `LANG=FILE#NAME` refer to."""

import logging
import re
import shlex
from collections.abc import Callable, Sequence
from itertools import permutations
from typing import NamedTuple

from fewglot.data.documents import Column, Document, DocumentKind, Role, get_singular
from fewglot.errors import UserError
from fewglot.formats.labels import LANGUAGE_TAG, PRIMARY_LABELS, is_generic_label, split_label
from fewglot.text.tokenization import normalize_line

log = logging.getLogger(__name__)

type LanguageScorer = Callable[[str, Sequence[str]], float]
"""Given a language and sample texts, returns the fraction of them that are in that language."""

_PRIVATE_USE_TAG = re.compile(r"q[a-t][a-z](?:-.*)?|und")
_MAX_EXAMPLE_LENGTH = 40
_MIN_SCORE = 0.2
_MIN_SCORE_RATIO = 1.5


class ColumnRequest(NamedTuple):
    language: str | None
    name: str | None = None
    """The part after `#`."""


def select_columns(
    document: Document,
    requests: Sequence[ColumnRequest],
    score_language: LanguageScorer | None = None,
) -> list[Column]:
    """Return a different column of `document` for each of `requests`.

    Raise a `UserError` that lists the choices where a request is ambiguous or matches nothing.
    """
    if not document.units.counts:
        raise UserError("the file holds no text.", code="empty_file", path=document.name)
    selected: dict[int, Column] = {}
    for index, request in enumerate(requests):
        matches = _match_request(document, request)
        if len(matches) > 1:
            problem = f"'{request.name or request.language}' matches several columns"
            raise make_choice_error(document, request, problem, matches)
        if matches:
            selected[index] = matches[0]
        elif request.name is not None:
            raise make_choice_error(document, request, f"nothing is called '{request.name}'")
    if len(set(selected.values())) < len(selected):
        problem = "one column is selected for two languages"
        raise make_choice_error(document, requests[-1], problem)
    unmatched = {i: request for i, request in enumerate(requests) if i not in selected}
    if unmatched:
        remaining = [c for c in document.language_columns if c not in selected.values()]
        languages = [request.language or "" for request in unmatched.values()]
        inferred = _infer_by_score(document, languages, remaining, score_language)
        inferred = inferred or _infer_by_role(document, languages, remaining, [*selected.values()])
        if not inferred:
            request = next(iter(unmatched.values()))
            problem = f"cannot tell which column holds {_describe(request)}"
            raise make_choice_error(document, request, problem)
        selected |= dict(zip(unmatched, inferred, strict=True))
    for index, request in enumerate(requests):
        label = request.name or request.language or ""
        if len(document.columns) > 1 and selected[index].name.casefold() != label.casefold():
            log.info(f"{document.name}: {_describe(request)} is read from #{selected[index].name}")
    return [selected[index] for index in range(len(requests))]


def make_choice_error(
    document: Document, request: ColumnRequest, problem: str, choices: Sequence[Column] = ()
) -> UserError:
    """Return an error that states `problem` and lists `choices`, by default all columns."""
    others = [] if choices else [c for c in document.columns if not c.role.is_language]
    choices = choices or document.language_columns or others
    listed = "; ".join(format_column(document, column) for column in choices)
    prefix = f"{request.language}=" if request.language else ""
    example = _quote_argument(f"{prefix}{document.name}#{choices[0].name}")
    message = f"{problem}. Name one after '#', as in {example}. Choices: {listed}."
    if others and others is not choices:
        message += f" Annotations: {', '.join(column.name for column in others)}."
    return UserError(
        " ".join([message, *document.notes]), code="ambiguous_column", path=document.name
    )


def format_column(document: Document, column: Column) -> str:
    """Return the name of `column` with its unit count and the beginning of its first text."""
    count = document.units.counts[column.name]
    noun = get_singular(document.unit_name) if count == 1 else document.unit_name
    return f"{column.name} ({count:,} {noun}: “{get_example(document, column)}”)"


def get_example(document: Document, column: Column) -> str:
    """Return the beginning of the first text of `column`."""
    text = next(iter(document.units.samples.get(column.name, [])), "")
    return text if len(text) <= _MAX_EXAMPLE_LENGTH else text[: _MAX_EXAMPLE_LENGTH - 1] + "…"


def match_name(name: str, columns: Sequence[Column]) -> list[Column]:
    """Return the `columns` that `name` matches best: exactly, in any case, by alias or by tag."""
    key = _normalize(name)
    tests: list[Callable[[Column], bool]] = [
        lambda column: column.name == name,
        lambda column: _normalize(column.name) == key,
        lambda column: key in map(_normalize, column.aliases),
        lambda column: _is_subtag(key, _normalize(column.name)),
        lambda column: _is_subtag(_normalize(column.name), key),
    ]
    return next(filter(None, (list(filter(test, columns)) for test in tests)), [])


def _quote_argument(argument: str) -> str:
    """Quote `argument` for a shell. Apostrophes are common in names, and `shlex` obscures them."""
    is_safe_in_double_quotes = set('"$`\\!').isdisjoint(argument)
    return (
        f'"{argument}"' if "'" in argument and is_safe_in_double_quotes else shlex.quote(argument)
    )


def _describe(request: ColumnRequest) -> str:
    return f"'{request.language}'" if request.language else "the text"


def _normalize(name: str) -> str:
    return normalize_line(name).casefold().replace("_", "-").replace("’", "'")


def _is_subtag(tag: str, longer_tag: str) -> bool:
    return longer_tag.startswith(f"{tag}-") and LANGUAGE_TAG.fullmatch(longer_tag) is not None


def _match_request(document: Document, request: ColumnRequest) -> list[Column]:
    if request.name is not None:
        matches = match_name(request.name, document.columns)
        if len(matches) > 1:
            return [column for column in matches if column.role.is_language] or matches
        return matches
    if request.language is None:
        return []
    matches = match_name(request.language, document.language_columns)
    # A language code may also be the label of an annotation: `id`, `de`, `ps`, `nt`.
    if matches or document.kind == DocumentKind.LEXICON:
        return matches
    return [
        column
        for column in document.columns
        if column.role == Role.ANNOTATION
        and _normalize(column.name) == _normalize(request.language)
    ]


def _infer_by_score(
    document: Document,
    languages: Sequence[str],
    columns: Sequence[Column],
    score_language: LanguageScorer | None,
) -> list[Column]:
    if score_language is None:
        return []
    inferred = []
    for language in languages:
        scores = {c: score_language(language, document.units.samples[c.name]) for c in columns}
        best, second, *_ = [*sorted(scores.values(), reverse=True), 0.0, 0.0]
        if best < max(_MIN_SCORE, _MIN_SCORE_RATIO * second):
            return []
        inferred.append(max(scores, key=scores.__getitem__))
    return inferred if len(set(inferred)) == len(inferred) else []


def _infer_by_role(
    document: Document,
    languages: Sequence[str],
    remaining: Sequence[Column],
    selected: Sequence[Column],
) -> list[Column]:
    if len(languages) > 1:
        return _infer_order(languages, remaining)
    [language] = languages
    if len(document.columns) == 1 and not selected:
        is_table = document.kind == DocumentKind.TABLE
        if is_table or not language or _may_hold(document.columns[0], language, is_primary=True):
            return list(document.columns)
    if selected and any(column.role == Role.PRIMARY for column in selected):
        candidates = [column for column in remaining if column.role != Role.PRIMARY]
    else:
        candidates = [column for column in remaining if column.role == Role.PRIMARY] or [*remaining]
    if len(candidates) != 1:
        return []
    others = [column for column in remaining if column not in candidates]
    if any(is_abbreviation(language, column) for column in others):
        return []
    is_primary = candidates[0].role == Role.PRIMARY or not (selected or others)
    return candidates if not language or _may_hold(candidates[0], language, is_primary) else []


def _infer_order(languages: Sequence[str], columns: Sequence[Column]) -> list[Column]:
    """Assign as many columns as there are languages. A swap would pass unnoticed, so be strict."""
    if len(columns) != len(languages) or len(languages) > 2:
        return []
    orders = [
        list(order)
        for order in permutations(columns)
        if any(map(is_abbreviation, languages, order, strict=True))
        and all(_may_hold(c, language, False) for language, c in zip(languages, order, strict=True))
    ]
    if orders:
        return orders[0] if len(orders) == 1 else []
    labels = {word for column in columns for word in split_label(column.name)}
    if all(word.isdigit() for word in labels):  # a table without a header
        return list(columns)
    if labels in ({"source", "target"}, {"src", "tgt"}):
        return sorted(columns, key=lambda c: PRIMARY_LABELS.isdisjoint(split_label(c.name)))
    return []


def is_abbreviation(language: str, column: Column) -> bool:
    """Return whether one of `language` and the column's name begins with the other."""
    shorter, longer = sorted((_normalize(language), _normalize(column.name).split("-")[0]), key=len)
    return len(shorter) > 1 and longer.startswith(shorter) and not is_generic_label(column.name)


def _may_hold(column: Column, language: str, is_primary: bool) -> bool:
    """Return False if the column's name says that it holds a language other than `language`."""
    if not column.names_language or _PRIVATE_USE_TAG.fullmatch(column.name):
        return True
    if is_abbreviation(language, column):
        return True
    return is_primary and not (
        LANGUAGE_TAG.fullmatch(language) and LANGUAGE_TAG.fullmatch(column.name)
    )
