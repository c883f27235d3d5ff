"""Training of phrase-based models on encoded pairs, and their adaptation to new pairs."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.text.privacy import find_private_spans, is_private
from fewglot.translate.codecs.base import TextCodec
from fewglot.translate.codecs.tokens import FIRST_WORD_ID
from fewglot.translate.codecs.word import WordCodec
from fewglot.translate.phrases.extraction import build_phrase_table
from fewglot.translate.phrases.language_model import LanguageModel
from fewglot.translate.phrases.model import PhraseModel
from fewglot.translate.phrases.occurrences import EncodedSide, find_phrase_occurrences
from fewglot.translate.phrases.options import merge_placeholders
from fewglot.translate.phrases.table import unpad_phrases

log = logging.getLogger(__name__)

_ADAPTATION_WEIGHTS = (1.0, 0.2), (5.0, 0.6)
"""(weight of a new pair's counts, weight of the new language model), for like and unlike text."""
_MIN_CONTEXT_COUNT, _MAX_CONTEXT_PAIRS = 3, 30_000
_MAX_UNREPORTED_PRIVATE_FRACTION = 0.05


def train_phrase_models(
    pairs: Sequence[RaggedIds], codecs: Sequence[TextCodec]
) -> Iterator[PhraseModel]:
    """Yield the untuned model of `pairs`, whose two sides `codecs` encoded, then its reverse."""
    first, second = _prepare_sides(pairs, codecs)
    occurrences = find_phrase_occurrences(first, second)

    def build_model(source: EncodedSide, target: EncodedSide, is_reverse: bool) -> PhraseModel:
        table = build_phrase_table(
            occurrences.swap_languages() if is_reverse else occurrences, source, target
        )
        widths = [_compute_widths(side) for side in (source, target)]
        source_total, target_total = (
            int(side_widths[side.sentences.ids].sum()) + 1
            for side, side_widths in zip((source, target), widths, strict=True)
        )
        ratio = target_total / source_total
        language_model = _train_language_model(target)
        return PhraseModel(
            table, language_model, widths[0], widths[1], target.continues_word, ratio
        )

    yield build_model(first, second, False)
    yield build_model(second, first, True)


def adapt_phrase_model(
    model: PhraseModel, pairs: Sequence[RaggedIds], codecs: Sequence[TextCodec]
) -> list[PhraseModel]:
    """Return versions of `model` that also know `pairs`, each giving them a different weight.

    `pairs` and `codecs` are those of the source and the target.
    """
    source, target = _prepare_sides(pairs, codecs)
    # A few new pairs cannot be aligned alone, and the old ones are gone. Their phrases stand in.
    table = model.table
    rows = np.argsort(-table.counts / table.totals.max(axis=1), kind="stable")
    rows = rows[table.counts[rows] >= _MIN_CONTEXT_COUNT][:_MAX_CONTEXT_PAIRS]
    extended_sides = (
        side._replace(
            sentences=RaggedIds.from_chunks([side.sentences, unpad_phrases(phrases[rows])])
        )
        for side, phrases in ((source, table.sources), (target, table.targets))
    )
    occurrences = find_phrase_occurrences(*extended_sides).select_prefix(len(source.sentences.ids))
    new_table = build_phrase_table(occurrences, source, target)
    language_model = _train_language_model(target)
    return [
        replace(
            model,
            table=table.add_table(new_table, count_weight),
            language_model=model.language_model.interpolate_with(language_model, weight),
        )
        for count_weight, weight in _ADAPTATION_WEIGHTS
    ]


def extend_language_model(
    model: PhraseModel, sentences: RaggedIds, codec: TextCodec
) -> list[PhraseModel]:
    """Return versions of `model` that give the target `sentences` of `codec` different weights."""
    language_model = _train_language_model(*_prepare_sides([sentences], [codec]))
    return [
        replace(model, language_model=model.language_model.interpolate_with(language_model, weight))
        for _, weight in _ADAPTATION_WEIGHTS
    ]


def _prepare_sides(pairs: Sequence[RaggedIds], codecs: Sequence[TextCodec]) -> list[EncodedSide]:
    """Return the sides of the distinct `pairs` that have no private text."""
    sides = [
        EncodedSide(
            sentences.replace_ids(merge_placeholders(sentences.ids)),
            [f"<{i}>" for i in range(FIRST_WORD_ID)] + _list_token_texts(codec),
        )
        for sentences, codec in zip(pairs, codecs, strict=True)
    ]
    is_private_word = cache(is_private)

    def has_private_text(codec: TextCodec, text: str) -> bool:
        # `is_private` would reject a whole clause of an unspaced script as an overlong word.
        words = codec.orthography.space_out(text).split()
        return bool(find_private_spans(text)) or any(map(is_private_word, words))

    texts = (
        ["".join(map(side.token_texts.__getitem__, ids)) for ids in side.sentences]
        for side in sides
    )
    rows_by_pair = {pair: row for row, pair in enumerate(zip(*texts, strict=True))}
    rows = [
        row
        for pair, row in rows_by_pair.items()
        if not any(map(has_private_text, codecs, pair, strict=True))
    ]
    private_count = len(rows_by_pair) - len(rows)
    if private_count > _MAX_UNREPORTED_PRIVATE_FRACTION * len(rows_by_pair):
        log.warning(
            f"The phrase-based model skips {private_count:,} of {len(rows_by_pair):,} sentences, "
            "which have a long number or an identifier that a model must not store. If the lines "
            "start with ids, remove those."
        )
    return [s._replace(sentences=s.sentences.select_rows(np.array(rows, int))) for s in sides]


def _list_token_texts(codec: TextCodec) -> list[str]:
    """Return the texts of `codec`'s tokens, in which a space marks the start of a word."""
    space = " " if isinstance(codec, WordCodec) else ""
    return [space + text for text in codec.get_token_texts()]


def _train_language_model(side: EncodedSide) -> LanguageModel:
    distinct_sentences = dict.fromkeys(map(tuple, side.sentences))
    return LanguageModel.from_sentences(distinct_sentences, len(side.token_texts))


def _compute_widths(side: EncodedSide) -> IntArray:
    widths = np.array([len(text.strip()) for text in side.token_texts], np.int16)
    widths[:FIRST_WORD_ID] = 0
    return widths
