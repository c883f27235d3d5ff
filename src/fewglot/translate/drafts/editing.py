"""Post-editing: a key term replaces the words that the model chose for it.

This leaves the rest of the sentence as it is, whereas a placeholder hides the word's meaning.
"""

from collections.abc import Sequence

import regex

from fewglot.text.orthography import OrthographyProfile
from fewglot.text.tokenization import is_punctuation
from fewglot.translate.codecs.correspondence import Link, link_words
from fewglot.translate.drafts.direction import DirectionModel
from fewglot.translate.drafts.terms import TermMatch
from fewglot.translate.drafts.words import TokenizedSentence

_MAX_LINKED_TOKENS = 500
_MIN_LINK_SCORE = 0.3
_DETACHED_MARKS = {
    "right": regex.compile(r"(?<!\S)(\p{P}) (?=[\w\[])"),
    "left": regex.compile(r"(?<=[\w\]]) (\p{P})(?=\p{P}*(?: |$))"),
}
"""By the side on which the mark would attach to a word or a gap mark."""


def attach_marks(text: str, orthography: OrthographyProfile) -> str:
    """Return `text` without the space between a word and a mark that `orthography` attaches to it.

    A phrase keeps the leading space that it had in the pairs, whatever comes before it.
    """
    for side, pattern in _DETACHED_MARKS.items():
        for match in reversed(list(pattern.finditer(text))):
            if orthography.marks.get(match[1]) == side:
                text = text[: match.start()] + match[1] + text[match.end() :]
    return text


def replace_translations(
    model: DirectionModel,
    terms: Sequence[TermMatch],
    source: TokenizedSentence,
    output: TokenizedSentence,
) -> str:
    """Return `output` with those `terms` of `source` whose words `model` can locate in it."""
    if max(len(source.keys), len(output.keys)) > _MAX_LINKED_TOKENS:
        return output.text
    links = link_words(source.keys, output.keys, model.lexicon or model.word_matcher)
    orthography, text = model.splitters[1].orthography, output.text
    edits = [
        (columns, term.preferred_text)
        for term in terms
        if (columns := _locate_term(term, links, source))
    ]
    for columns, rendering in sorted(edits, reverse=True):
        start, end = output.get_span(columns[0], columns[-1] + 1)
        is_first = columns[0] == orthography.find_first_word(output.tokens)
        needs_capital = is_first and orthography.starts_with_capital
        text = (
            text[:start]
            + (orthography.capitalize(rendering) if needs_capital else rendering)
            + text[end:]
        )
    return text


def _locate_term(term: TermMatch, links: Sequence[Link], source: TokenizedSentence) -> list[int]:
    """Return the output indices of `term`, or [] unless all its words link to adjacent ones."""
    rows = {row for row in range(term.start, term.stop) if not is_punctuation(source.keys[row])}
    columns = sorted(
        column for row, column, score in links if row in rows and score >= _MIN_LINK_SCORE
    )
    is_located = len(columns) == len(rows) and columns[-1] - columns[0] < len(columns)
    return columns if is_located else []
