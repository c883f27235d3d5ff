"""The layout of a language's token ids: PAD, BOS and EOS, then placeholders, links and words.

A placeholder stands for source text, such as an unknown word, that is copied to the output. It has
a kind, and an index that distinguishes it from the other placeholders of the sentence. A link is
the linking element between two parts of a compound, and only decoders see it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.nn.positions import MAX_POSITIONS
from fewglot.text.special_tokens import EOS
from fewglot.text.tokenization import split_by_max_length

PLACEHOLDERS_PER_KIND = 8
PLACEHOLDER_KIND_COUNT = 3
WORD_PLACEHOLDER, NAME_PLACEHOLDER, NUMBER_PLACEHOLDER = (
    EOS + 1 + PLACEHOLDERS_PER_KIND * kind for kind in range(PLACEHOLDER_KIND_COUNT)
)
"""The id of each kind's placeholder with index 0."""
FIRST_PLACEHOLDER_ID = WORD_PLACEHOLDER
FIRST_LINK_ID = FIRST_PLACEHOLDER_ID + PLACEHOLDER_KIND_COUNT * PLACEHOLDERS_PER_KIND
LINK_COUNT = 5
FIRST_WORD_ID = FIRST_LINK_ID + LINK_COUNT

type DirectionIndices = tuple[int, int]
"""(source, target), as indices into the list of languages."""


def is_link(token_id: int) -> bool:
    """Return whether `token_id` is a linking element of a compound."""
    return FIRST_LINK_ID <= token_id < FIRST_WORD_ID


def is_number_placeholder(token_id: int) -> bool:
    """Return whether `token_id` stands for a number in digits."""
    return NUMBER_PLACEHOLDER <= token_id < NUMBER_PLACEHOLDER + PLACEHOLDERS_PER_KIND


def find_number_placeholders(ids: IntArray) -> NDArray[np.bool_]:
    """Return a mask, in the shape of `ids`, of the number placeholders."""
    return (ids >= NUMBER_PLACEHOLDER) & (ids < NUMBER_PLACEHOLDER + PLACEHOLDERS_PER_KIND)


def compute_max_output_lengths(lengths: IntArray, length_ratio: float = 1) -> IntArray:
    """Return the output length limit for each of the source `lengths`.

    `length_ratio` is the expected number of output tokens per source token.
    """
    expected: IntArray = (lengths * length_ratio).astype(int)
    return np.minimum(expected * 8 // 5 + 5, MAX_POSITIONS - 1)


def remove_links(sentences: RaggedIds) -> RaggedIds:
    """Return `sentences` without their link ids, as the encoder expects them."""
    return sentences.repeat_tokens(
        (sentences.ids < FIRST_LINK_ID) | (sentences.ids >= FIRST_WORD_ID)
    )


def number_placeholders(sentences: RaggedIds, rng: Generator) -> RaggedIds:
    """Return `sentences` with indexed placeholders, one per run of names or numbers.

    `rng` permutes the indices, so that the network cannot rely on their order.
    """
    ids = sentences.ids
    is_name_or_number = (ids >= NAME_PLACEHOLDER) & (ids < FIRST_LINK_ID)
    continues_run = (
        is_name_or_number & np.roll(is_name_or_number, 1) & (sentences.compute_positions() > 0)
    )
    sentences = sentences.repeat_tokens(~continues_run)
    offsets = np.flatnonzero(sentences.ids < FIRST_LINK_ID)
    permutations = rng.random((len(sentences), PLACEHOLDERS_PER_KIND)).argsort(axis=1)
    rows = sentences.compute_row_indices()[offsets]
    sentences.ids[offsets] += permutations[rows, np.arange(len(offsets)) % PLACEHOLDERS_PER_KIND]
    return sentences


class Token(NamedTuple):
    """A token id, with the text of a placeholder."""

    id: int
    """A word, a link, or a placeholder with index 0."""
    text: str = ""
    """The text that replaces a placeholder in the output."""


class Segment(NamedTuple):
    """One encoder input: a sentence, or a part of a long sentence."""

    ids: list[int]
    copied_tokens: list[str]
    """The text of each placeholder in `ids`, in order. Placeholder indices wrap around."""

    @property
    def has_words(self) -> bool:
        """Whether any id is not a placeholder, so that the network is needed."""
        return len(self.ids) > len(self.copied_tokens)


def create_placeholder(text: str, is_name: bool) -> Token:
    """Return the placeholder for `text`: a name if `is_name`, otherwise a number or a word."""
    if is_name:
        return Token(NAME_PLACEHOLDER, text)
    is_number = any(map(str.isdigit, text)) and not text[0].isalpha()
    return Token(NUMBER_PLACEHOLDER if is_number else WORD_PLACEHOLDER, text)


def split_into_segments(
    units: Sequence[list[Token]], texts: Sequence[str], max_length: int
) -> list[Segment]:
    """Split a sentence into segments of about `max_length` tokens at most.

    `units` are groups of tokens that stay together, and `texts` are their surface forms.
    """
    token_count = sum(map(len, units))
    # Quality is lowest near `max_length`, so long inputs are split well below it.
    max_units = (
        len(units)
        if token_count <= max_length
        else max(1, max_length * 2 // 3 * len(units) // token_count)
    )
    chunks = [
        [token for unit in units[unit_slice] for token in unit]
        for unit_slice in split_by_max_length(texts, max_units)
    ]
    hard_limit = 2 * max_length  # exceeded only by units of very many tokens
    return [
        build_segment(chunk[start : start + hard_limit])
        for chunk in chunks
        for start in range(0, len(chunk), hard_limit)
    ]


def fill_placeholders(
    source: Segment, output: list[int], starts_word: Callable[[int], bool] = lambda _: True
) -> list[int | str]:
    """Copy unknown words, names and numbers of `source` into `output`, each exactly once.

    Unexpected placeholders are dropped. A text whose placeholder is missing is inserted at its
    relative source position, moved left to the nearest id for which `starts_word` is true.
    """
    if not source.copied_tokens:
        return [token_id for token_id in output if token_id >= FIRST_LINK_ID]
    positions = [i for i, token_id in enumerate(source.ids) if token_id < FIRST_LINK_ID]
    pending = dict(zip(positions, source.copied_tokens, strict=True))
    filled: list[int | str] = []
    for token_id in output:
        if token_id >= FIRST_LINK_ID:
            filled.append(token_id)
        elif matches := [i for i in pending if source.ids[i] == token_id]:
            filled.append(pending.pop(matches[0]))
    for position, text in pending.items():
        index = round(position * (len(filled) + 1) / len(source.ids))
        while 0 < index < len(filled):
            if isinstance(item := filled[index], str) or starts_word(item):
                break
            index -= 1
        filled.insert(index, text)
    return filled


def build_segment(tokens: list[Token]) -> Segment:
    """Return the segment of `tokens`, with its placeholders indexed in order."""
    segment = Segment([token.id for token in tokens], [])
    for position, (token_id, text) in enumerate(tokens):
        if token_id < FIRST_LINK_ID:
            segment.ids[position] += len(segment.copied_tokens) % PLACEHOLDERS_PER_KIND
            segment.copied_tokens.append(text)
    return segment
