"""Data augmentation: pairs with placeholders, which teach a network to copy unknown words."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from fewglot.data.ragged import RaggedIds
from fewglot.data.spool import build_memory_map
from fewglot.text.tokenization import has_letter
from fewglot.translate.codecs.subword import SubwordCodec
from fewglot.translate.codecs.tokens import FIRST_WORD_ID, NAME_PLACEHOLDER, WORD_PLACEHOLDER
from fewglot.translate.pairs import EncodedPairs, sample_placeholder_numbers
from fewglot.translate.supervised.number_augmentation import generate_number_pairs
from fewglot.translate.supervised.word_spans import find_word_spans

_AUGMENTATION_FRACTION = 0.04
_MAX_CANDIDATES = 100_000
_PLACEHOLDER_KINDS = WORD_PLACEHOLDER, WORD_PLACEHOLDER, NAME_PLACEHOLDER


class _RarestWordSplit(NamedTuple):
    """The ids of a sentence before and after its rarest word."""

    prefix_ids: list[int]
    suffix_ids: list[int]
    rarity_margin: float
    """The count of the second rarest word, divided by that of the rarest."""


def add_placeholder_examples(
    pairs: EncodedPairs, source_codec: SubwordCodec, target_codec: SubwordCodec
) -> EncodedPairs:
    """Return `pairs`, in the ids of `source_codec` and `target_codec`, plus generated pairs.

    Where each side has one word far rarer than its others, a placeholder replaces both. Number
    placeholders get separate examples, since a number does not behave like a rare word.
    """
    rng = np.random.default_rng(0)
    sample = pairs.select_rows(rng.permutation(len(pairs.sources))[:_MAX_CANDIDATES])
    splits = zip(
        _find_rarest_words(sample.sources, source_codec),
        _find_rarest_words(sample.targets, target_codec),
        strict=True,
    )
    candidates = sorted(
        ((source, target) for source, target in splits if source and target),
        key=lambda sides: -min(side.rarity_margin for side in sides),
    )
    generated_pairs = []
    for source, target in candidates[: int(_AUGMENTATION_FRACTION * len(pairs.sources))]:
        placeholder = [int(rng.choice(_PLACEHOLDER_KINDS)) + sample_placeholder_numbers(rng)[0]]
        generated_pairs.append(
            (
                source.prefix_ids + placeholder + source.suffix_ids,
                target.prefix_ids + placeholder + target.suffix_ids,
            )
        )
    generated_pairs += generate_number_pairs(sample, source_codec, target_codec, rng)
    chunks_by_side = zip(pairs, EncodedPairs.from_lists(generated_pairs), strict=True)
    return EncodedPairs(*map(build_memory_map, chunks_by_side))


def _find_rarest_words(sentences: RaggedIds, codec: SubwordCodec) -> list[_RarestWordSplit | None]:
    subword_texts = [""] * FIRST_WORD_ID + codec.subwords.pieces
    space_ids = [FIRST_WORD_ID + subword_id for subword_id in codec.subwords.encode_text(" ")]
    is_word = [has_letter(text) for text in subword_texts]

    def find_rarest_word(
        ids: list[int], spans: dict[tuple[int, ...], slice]
    ) -> _RarestWordSplit | None:
        if len(spans) < 3 or min(ids) < FIRST_WORD_ID:
            return None
        word, second_rarest, *_ = sorted(spans, key=word_counts.__getitem__)
        prefix_ids = ids[: spans[word].start] + space_ids * subword_texts[word[0]].startswith(" ")
        return _RarestWordSplit(
            prefix_ids, ids[spans[word].stop :], word_counts[second_rarest] / word_counts[word]
        )

    rows = sentences.tolist()
    sentence_spans = [
        (ids, {tuple(ids[span]): span for span in spans if any(is_word[i] for i in ids[span])})
        for ids, spans in zip(rows, find_word_spans(rows, codec), strict=True)
    ]
    word_counts = Counter(word for _, spans in sentence_spans for word in spans)
    return [find_rarest_word(*sentence) for sentence in sentence_spans]
