"""Infers what a tier, marker or table column holds from its label and its values.

The word sets are terms of linguistic annotation. None of them names a language.
"""

import re
from collections.abc import Sequence

from fewglot.data.documents import Role


def parse_terms(text: str) -> frozenset[str]:
    """Return the set of the space-separated terms in `text`."""
    return frozenset(text.split())


LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{1,8})*")
PRIMARY_LABELS = parse_terms(
    "baseline entry form headword lemma lexeme lx orth orthography original sentence source src "
    "text transcript transcription tx txt utterance vernacular word"
)
TRANSLATION_LABELS = parse_terms(
    "concept definition free ft gloss gls meaning target tgt translation translations"
)
_IDENTIFIER_LABELS = parse_terms(
    "chapter guid id index key line no nr num number ref reference row segnum uuid verse vref"
)
_PART_OF_SPEECH_LABELS = parse_terms("cat category class msa pos ps upos wordclass")
_ANNOTATION_LABELS = parse_terms(
    "annotator approved aud audio author book checked comentario comentarios comment commentaire "
    "comments confidence correct count date domain example examples flag flags frequency ipa "
    "nota notas note notes nt ok participant phonetic pronunciation rank remark remarks review "
    "reviewed reviewer score speaker status title url verdict verified wav"
)
_PART_OF_SPEECH_VALUES = parse_terms(
    "adj adjective adp adv adverb aux conj conjunction det interj intj n noun num numeral part "
    "particle postp prep preposition pro pron pronoun propn v verb vi vt"
)
_REVIEW_VALUES = parse_terms("bad check correct false good n no ok todo true wrong x y yes")
_MAX_CATEGORY_COUNT = 40
_MIN_VALUES_PER_CATEGORY = 4
_MAJORITY = 0.8


def split_label(label: str) -> list[str]:
    """Return the case-folded words of `label`: `free`, `text` and `en` for `freeText_en`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold())


def is_generic_label(label: str) -> bool:
    """Return whether `label` consists of terms such as `word` or `gloss` and names no language."""
    words = set(split_label(label))
    terms = PRIMARY_LABELS | TRANSLATION_LABELS | _IDENTIFIER_LABELS | {"language", "phrase"}
    return bool(words) and (words <= terms or classify_label(label) is not None)


def classify_label(label: str) -> Role | None:
    """Return the role of an annotation column that is called `label`, or None for other labels."""
    words = split_label(label)
    if "partofspeech" in "".join(words) or not _PART_OF_SPEECH_LABELS.isdisjoint(words):
        return Role.PART_OF_SPEECH
    return None if _ANNOTATION_LABELS.isdisjoint(words) else Role.ANNOTATION


def classify_column(label: str, values: Sequence[str]) -> Role | None:
    """Return the role of a column that holds no language, or None if it may hold one.

    `values` is a sample of the column's non-empty texts.
    """
    # `id`, `no`, `cat` and `ps` are also language codes, so the values must confirm the label.
    has_digits = _is_majority([bool(re.search(r"\d\S*$", value)) for value in values])
    if has_digits and not _IDENTIFIER_LABELS.isdisjoint(split_label(label)):
        return Role.IDENTIFIER
    mean_word_count = compute_mean_word_count(values)
    if (role := classify_label(label)) and not (label in ("cat", "ps") and mean_word_count >= 2):
        return role
    if _is_majority([not any(map(str.isalpha, value)) and value != "?" for value in values]):
        return Role.IDENTIFIER if has_digits and label in ("", "#") else Role.ANNOTATION
    terms = [value.casefold().strip(" .") for value in values]
    if _is_majority([term in _PART_OF_SPEECH_VALUES for term in terms]):
        return Role.PART_OF_SPEECH
    if _is_majority([term in _REVIEW_VALUES for term in terms]):
        return Role.ANNOTATION
    if re.fullmatch("[a-z]{2,3}(?:-.+)?", label) or is_generic_label(label) or mean_word_count >= 2:
        return None
    max_category_count = min(_MAX_CATEGORY_COUNT, len(values) / _MIN_VALUES_PER_CATEGORY)
    return Role.ANNOTATION if len(set(terms)) <= max_category_count else None


def are_identifiers(values: Sequence[str]) -> bool:
    """Return whether `values` are serial labels, such as `story.001` or `MAT 5:3`."""
    stems = {re.sub(r"\d+", "", value) for value in values}
    is_serial = [
        bool(re.fullmatch(r"\S*\d[a-z]?|.{1,20} \d+[:.][\d-]+", value)) for value in values
    ]
    return _is_majority(is_serial) and len(stems) <= max(1, len(values) / 2)


def compute_mean_word_count(values: Sequence[str]) -> float:
    """Return the mean number of space-separated words in `values`, or 0 if there are none."""
    return sum(len(value.split()) for value in values) / max(1, len(values))


def _is_majority(flags: Sequence[bool]) -> bool:
    return sum(flags) >= _MAJORITY * len(flags)
