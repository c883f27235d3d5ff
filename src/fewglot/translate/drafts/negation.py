"""Detection of a lost negation, with a lexicon's `NegationModel`."""

from collections.abc import Callable
from itertools import compress

from fewglot.translate.drafts.lexicon import NegationModel
from fewglot.translate.drafts.words import BoundedCache, TokenizedSentence

_PREFIX_LENGTHS, _SUFFIX_LENGTHS = (2, 3, 4), (2, 3)


def list_word_features(word: str) -> list[str]:
    """Return the classifier features of the case-folded `word`: itself and its affixes."""
    return [
        f" {word} ",
        *(f" {word[:length]}" for length in _PREFIX_LENGTHS if length < len(word)),
        *(f"{word[-length:]} " for length in _SUFFIX_LENGTHS if length < len(word)),
    ]


class NegationChecker:
    """Applies `model` to translations from the language `source`."""

    def __init__(self, model: NegationModel, source: str) -> None:
        self._model, self._negators = model, frozenset(model.negators)
        self._has_source_negators = model.language == source
        self._word_logits = BoundedCache(self._compute_word_logit)

    def find_negators(self, source: TokenizedSentence) -> list[str]:
        """Return the tokens that negate `source`: its negators, or the classifier's best word."""
        if self._has_source_negators:
            is_negator: Callable[[str], bool] = self._negators.__contains__
        elif source.word_keys and self._compute_logit(source) > self._model.presence_threshold:
            is_negator = max(source.word_keys, key=self._word_logits.__getitem__).__eq__
        else:
            return []
        return list(compress(source.tokens, map(is_negator, source.keys)))

    def is_negated(self, output: TokenizedSentence) -> bool:
        """Return whether `output` can be the translation of a negated sentence."""
        if self._has_source_negators:
            return self._compute_logit(output) >= self._model.absence_threshold
        return not self._negators.isdisjoint(output.word_keys)

    def _compute_logit(self, sentence: TokenizedSentence) -> float:
        return self._model.bias + sum(map(self._word_logits.__getitem__, set(sentence.word_keys)))

    def _compute_word_logit(self, word: str) -> float:
        weights = self._model.weights
        return sum(weights.get(feature, 0) for feature in list_word_features(word))
