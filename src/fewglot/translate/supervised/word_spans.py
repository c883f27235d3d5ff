"""Word boundaries in sentences of subword ids."""

from itertools import pairwise

from fewglot.text.tokenization import has_letter, needs_space
from fewglot.translate.codecs.subword import SubwordCodec
from fewglot.translate.codecs.tokens import FIRST_WORD_ID


def find_word_spans(sentences: list[list[int]], codec: SubwordCodec) -> list[list[slice]]:
    """Return, for each of `sentences`, the spans of its words, punctuation and placeholders.

    The ids are those of `codec`. A word's span includes the preceding space; a placeholder's does
    not.
    """
    subword_texts = [""] * FIRST_WORD_ID + codec.subwords.pieces
    continues_word = [needs_space(text[:1]) for text in subword_texts]
    can_be_continued = [has_letter(text) or text == " " for text in subword_texts]

    def split_sentence(ids: list[int]) -> list[slice]:
        starts = [
            index
            for index, (left, right) in enumerate(pairwise(ids), 1)
            if not (can_be_continued[left] and continues_word[right])
        ]
        bounds = pairwise([0, *starts, len(ids)])
        return [slice(start, stop) for start, stop in bounds if subword_texts[ids[stop - 1]] != " "]

    return list(map(split_sentence, sentences))
