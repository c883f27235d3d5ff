"""Where spaces go between tokens, and how that is learned from a corpus."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal

import regex

from fewglot.text.orthography.protected_spans import is_protected
from fewglot.text.tokenization import is_punctuation

type Attachment = Literal["left", "right", "both", "neither", "in turn"]
"""The side on which a token has no space. `in turn` alternates right and left, as `"` does."""

_ATTACHMENTS: dict[tuple[bool, bool], Attachment] = {
    (True, False): "left",
    (False, True): "right",
    (True, True): "both",
    (False, False): "neither",
}
_CLOSES = regex.compile(r"[\p{Pe}\p{Pf}\p{Terminal_Punctuation}…](?!\w)")
_OPENS = regex.compile(r"[\p{Ps}\p{Pi}¿¡]$")
_PAIRED_MARKS = frozenset("\"'—–")
_WORD_SYMBOLS = frozenset("aA0")
_MIN_EXCEPTION_GAIN = 2
"""An exception must correct this many more gaps of the corpus than it makes wrong."""


class SpacingModel:
    """Predicts the spaces between tokens.

    A gap follows the `marks` and `clitics` beside it, unless `exceptions` has its context. A
    context is two or four symbols around the gap: `a`, `A` and `0` for a word by its initial, or
    a mark, with `2` appended when it closes a pair. `fold_case` gives the keys of `clitics`.
    """

    def __init__(
        self,
        marks: Mapping[str, Attachment],
        clitics: Mapping[str, Attachment],
        exceptions: Mapping[str, bool],
        fold_case: Callable[[str], str],
        *,
        is_legacy: bool = False,
    ) -> None:
        self._marks, self._clitics, self._exceptions = marks, clitics, exceptions
        self._fold_case, self._is_legacy = fold_case, is_legacy

    def predict_spaces(self, tokens: Sequence[str]) -> list[bool]:
        """Return, for each of `tokens`, whether a space precedes it."""
        spaces, is_space_due = [], False
        open_quotes: set[str] = set()
        for token in tokens:
            key = self._fold_case(token)
            mark = key if self._is_legacy else token
            attachment = self._marks.get(mark) or self._clitics.get(key) or self._get_default(token)
            if attachment == "in turn":
                open_quotes ^= {mark}
                attachment = "right" if mark in open_quotes else "left"
            spaces.append(is_space_due and attachment in ("right", "neither"))
            is_space_due = attachment in ("left", "neither")
        if self._exceptions:
            for index, narrow, wide in _iterate_contexts(tokens):
                spaces[index] = self._exceptions.get(
                    wide, self._exceptions.get(narrow, spaces[index])
                )
        return spaces

    def _get_default(self, token: str) -> Attachment:
        """Return the attachment of a token that the corpus lacks, by Unicode category."""
        if token.isalpha():
            return "neither"
        if token == '"':
            return "in turn"
        if not self._is_legacy and not is_punctuation(token):
            if token[0] == "<" and is_protected(token):
                return "left" if token[1] == "/" else "neither" if token[-2] == "/" else "right"
            return "neither"
        if not self._is_legacy and is_protected(token):
            return "neither"
        return _ATTACHMENTS[bool(_CLOSES.match(token)), bool(_OPENS.match(token[-1]))]


def find_spaces(sentence: str, tokens: Sequence[str]) -> list[bool]:
    """Return, for each of the `tokens` of a normalized `sentence`, whether a space precedes it."""
    spaces, offset = [], 0
    for token in tokens:
        has_space = sentence[offset] == " "
        spaces.append(has_space)
        offset += has_space + len(token)
    return spaces


def estimate_attachments(
    texts: Sequence[Sequence[str]],
    spaces: Sequence[Sequence[bool]],
    get_key: Callable[[str], str] = str,
) -> dict[str, Attachment]:
    """Return the attachment of each mark, under `get_key`, from tokenized `texts` and `spaces`."""
    left: Counter[str] = Counter()  # votes for no space, less votes for a space
    right: Counter[str] = Counter()
    alternating: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    marks = {
        token: get_key(token) for token in set(chain.from_iterable(texts)) if is_punctuation(token)
    }
    for tokens, has_space in zip(texts, spaces, strict=True):
        occurrences: dict[str, int] = {}
        for index, token in enumerate(tokens):
            if (key := marks.get(token)) is None:
                continue
            # Where two marks touch, as in `),`, the second is the one that attaches.
            precedes_word = index + 1 < len(tokens) and tokens[index + 1] not in marks
            left_vote = 1 - 2 * has_space[index] if index else 0
            right_vote = 1 - 2 * has_space[index + 1] if precedes_word else 0
            left[key] += left_vote
            right[key] += right_vote
            totals[key] += 1
            occurrences[key] = occurrences.get(key, 0) + 1
            alternating[key] += (right_vote - left_vote) * (1 if occurrences[key] % 2 else -1)

    def select_attachment(mark: str) -> Attachment:
        quorum = totals[mark] / 10
        if alternating[mark] > max(quorum, abs(left[mark] - right[mark])):
            return "in turn"
        return _ATTACHMENTS[left[mark] > quorum, right[mark] > quorum]

    return {mark: select_attachment(mark) for mark in sorted(totals)}


def estimate_exceptions(
    model: SpacingModel, texts: Sequence[Sequence[str]], spaces: Sequence[Sequence[bool]]
) -> dict[str, bool]:
    """Return the contexts in which `model` mispredicts the `spaces` of tokenized `texts`."""
    gaps: Counter[tuple[str, str, bool, bool]] = Counter()
    for tokens, actual in zip(texts, spaces, strict=True):
        predicted = model.predict_spaces(tokens)
        gaps.update(
            (narrow, wide, predicted[i], actual[i]) for i, narrow, wide in _iterate_contexts(tokens)
        )
    exceptions: dict[str, bool] = {}
    for is_wide in (False, True):
        gains: defaultdict[tuple[str, bool], int] = defaultdict(int)
        for (narrow, wide, prediction, has_space), count in gaps.items():
            current = exceptions.get(narrow, prediction)
            gains[wide if is_wide else narrow, not current] += (
                count if has_space != current else -count
            )
        for (context, value), gain in sorted(gains.items(), key=lambda item: (item[1], item[0])):
            if gain >= _MIN_EXCEPTION_GAIN:
                exceptions[context] = value
    return dict(sorted(exceptions.items()))


def _iterate_contexts(tokens: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """Yield (token index, two symbols, four symbols) for each gap beside a mark."""
    symbols, open_marks = ["^"], set[str]()
    for token in tokens:
        if token.isalpha() or not is_punctuation(token):
            initial = token[0]
            symbols.append("A" if initial.isupper() else "0" if initial.isdigit() else "a")
        elif token in _PAIRED_MARKS:
            open_marks ^= {token}
            symbols.append(token if token in open_marks else f"{token}2")
        else:
            symbols.append(token)
    symbols.append("$")
    for index in range(1, len(tokens)):
        left, right = symbols[index], symbols[index + 1]
        if left not in _WORD_SYMBOLS or right not in _WORD_SYMBOLS:
            yield index, f"{left} {right}", " ".join(symbols[index - 1 : index + 3])
