"""Clitic estimation from treebanks."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import filterfalse, pairwise
from typing import Self

from pydantic import BaseModel

from fewglot.data.sentence import MISC, Sentence
from fewglot.text.privacy import flag_private_tokens, is_private
from fewglot.text.tokenization import has_letter

_MIN_CLITIC_COUNT = 5
_MAX_CLITIC_LETTERS = 7
COMMON_WORD_COUNT = 100


class Clitics(BaseModel, frozen=True, extra="forbid"):
    """The clitics of one language."""

    before: list[str]
    """Proclitics, such as `l'`."""
    after: list[str]
    """Enclitics, such as `'s` and `n't`."""
    common_words: list[str]
    """The most frequent words, for language identification."""

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sentence], fold_case: Callable[[str], str]) -> Self:
        """Find the clitics in `sentences`: short, often attached words with an apostrophe."""
        proclitic_counts: Counter[str] = Counter()
        enclitic_counts: Counter[str] = Counter()
        word_counts: Counter[str] = Counter()
        for sentence in sentences:
            forms = list(map(fold_case, sentence.forms))
            flagged = zip(sentence.forms, flag_private_tokens(sentence.forms), strict=True)
            word_counts.update(
                fold_case(form)
                for form, flag in flagged
                if has_letter(form) and not (flag or is_private(form))
            )
            multiword_starts = {token.start_index for token in sentence.multiword_tokens}
            for i, (first, second) in enumerate(pairwise(forms)):
                is_adjacent = i in multiword_starts or "SpaceAfter=No" in sentence.words[i][MISC]
                if is_adjacent and has_letter(first) and has_letter(second):
                    proclitic_counts[first] += first.endswith("'")
                    enclitic_counts[second] += "'" in second[:2]
        # Sorted, because ties in order of first occurrence would leak training sentences.
        common = sorted(word for word, _ in word_counts.most_common(COMMON_WORD_COUNT))
        return cls(
            before=_select_frequent_clitics(proclitic_counts),
            after=_select_frequent_clitics(enclitic_counts),
            common_words=common,
        ).remove_private_words()

    def remove_private_words(self) -> Self:
        """Return a copy without private entries, which parsers up to version 0.4.0 stored."""
        return type(self)(
            **{k: list(filterfalse(is_private, v)) for k, v in self.model_dump().items()}
        )


def _select_frequent_clitics(counts: Counter[str]) -> list[str]:
    return [
        clitic
        for clitic, count in counts.most_common()
        if count >= _MIN_CLITIC_COUNT and len(clitic) <= _MAX_CLITIC_LETTERS
    ]
