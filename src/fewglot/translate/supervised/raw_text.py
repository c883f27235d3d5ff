"""Raw text beside the pairs, which extends the language model of a phrase-based model."""

import logging
from collections.abc import Iterable, Sequence

from fewglot.data.bitext import Bitext
from fewglot.data.ragged import RaggedIds
from fewglot.text.duplicates import compute_key
from fewglot.text.orthography import OrthographyProfile
from fewglot.translate.codecs.subword import SubwordCodec

log = logging.getLogger(__name__)

_MAX_CHARACTERS = 15_000_000
"""Bounds the memory that counting the n-grams takes."""


def select_raw_sentences(
    lines: Iterable[str], language: str, profile: OrthographyProfile, dev_sets: Sequence[Bitext]
) -> list[str]:
    """Return the distinct normalized sentences of the raw `lines` that `dev_sets` do not have."""
    dev_keys = {
        compute_key(sentence)
        for dev in dev_sets
        if language in dev.languages
        for line, _ in dev.orient_from(language).lines
        for sentence in profile.split_sentences(line)
    }
    sentences: dict[str, None] = {}
    character_count = 0
    for line in lines:
        if (character_count := character_count + len(line)) > _MAX_CHARACTERS:
            log.warning(f"{language}: only the first {_MAX_CHARACTERS:,} characters are used.")
            break
        sentences |= dict.fromkeys(profile.split_sentences(profile.normalize(line)))
    return [sentence for sentence in sentences if compute_key(sentence) not in dev_keys]


def encode_raw_sentences(sentences: Iterable[str], codec: SubwordCodec) -> RaggedIds:
    """Return the ids of those of `sentences` whose characters `codec` knows."""
    rows = (
        [token.id for token in codec.tokenize_sentence(codec.spellings.truecase_sentence(text), ())]
        for text in sentences
    )
    return RaggedIds.from_lists([ids for ids in rows if ids and not codec.contains_unknown_id(ids)])
