"""Detaching clitics such as `l'`, `'s` and `il-` from their hosts, and finding them in a corpus."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from fewglot.text.orthography.characters import APOSTROPHES

_MAX_CLITIC_LETTERS = 6
_MIN_HOST_COUNT = 8
_MIN_FREE_HOST_FRACTION = 1 / 3
_MIN_COVERAGE = 1 / 3
_MIN_HYPHEN_TOKEN_FRACTION = 0.04
"""Articles written with a hyphen are far more frequent than any prefix of compounds."""


class CliticSplitter:
    """Splits tokens at the clitics of one language.

    `proclitics` and `enclitics` are case-folded forms in order of priority, and `fold_case` gives
    a token's folded form at the same length. A splitter for a corpus detaches at most one clitic.
    With `is_recursive`, as for a treebank, it detaches every enclitic and then one proclitic.
    """

    def __init__(
        self,
        proclitics: Iterable[str],
        enclitics: Iterable[str],
        fold_case: Callable[[str], str],
        *,
        is_recursive: bool = False,
    ) -> None:
        self._proclitics, self._enclitics = dict.fromkeys(proclitics), dict.fromkeys(enclitics)
        self._fold_case = fold_case
        self._split_token = self._split_recursively if is_recursive else self._split_once
        has_hyphen = any(clitic.endswith("-") for clitic in self._proclitics)
        self._boundaries = "'-" if has_hyphen else "'"
        self._boundary = re.compile(f"[{APOSTROPHES}{self._boundaries}]")

    def split_tokens(self, tokens: list[str]) -> list[str]:
        """Return `tokens` with each clitic as a token of its own."""
        has_boundary = self._boundary.search
        if not (self._proclitics or self._enclitics) or not has_boundary("".join(tokens)):
            return tokens
        parts: list[str] = []
        for token in tokens:
            if token.isascii() and token.isalpha():
                parts.append(token)
            else:
                parts += self._split_token(token) if has_boundary(token) else (token,)
        return parts

    def _split_once(self, token: str) -> list[str]:
        for index, is_proclitic in _find_boundaries(self._fold_case(token), self._boundaries):
            clitic = self._fold_case(token[:index] if is_proclitic else token[index:])
            if clitic in (self._proclitics if is_proclitic else self._enclitics):
                return [token[:index], token[index:]]
        return [token]

    def _split_recursively(self, token: str) -> list[str]:
        key, end, suffixes = self._fold_case(token), len(token), []
        while clitic := next((c for c in self._enclitics if key.endswith(c, 1, end)), None):
            suffixes.append(token[end - len(clitic) : end])
            end -= len(clitic)
        start = next((len(c) for c in self._proclitics if key.startswith(c, 0, end - 1)), 0)
        return [*filter(None, (token[:start], token[start:end])), *reversed(suffixes)]


def find_clitics(words: Mapping[str, int], boundary: str = "'") -> list[str]:
    """Return the forms that attach at `boundary` to many folded `words` that also occur alone."""
    is_host_free = defaultdict(list)
    for word in words:
        for index, is_proclitic in _find_boundaries(word, boundary):
            head, tail = word[:index], word[index:]
            clitic, host = (head, tail) if is_proclitic else (tail, head)
            is_host_free[clitic].append(len(host) > 2 and host in words)
    return [
        clitic
        for clitic, flags in sorted(is_host_free.items())
        if sum(flags) >= max(_MIN_HOST_COUNT, len(flags) * _MIN_FREE_HOST_FRACTION)
    ]


def estimate_clitics(words: Mapping[str, int], *, has_apostrophe_letter: bool) -> list[str]:
    """Return the clitics of a corpus, given the counts of its folded `words`.

    With `has_apostrophe_letter`, chance makes a few word beginnings look like clitics, so they
    must also explain many of the words that contain an apostrophe.
    """
    clitics = find_clitics(words)
    with_apostrophe = [word for word in words if "'" in word[1:-1]]
    explained_count = len(_select_hosts(with_apostrophe, clitics))
    if has_apostrophe_letter and explained_count < _MIN_COVERAGE * len(with_apostrophe):
        clitics = []
    articles = [clitic for clitic in find_clitics(words, "-") if clitic[:-1].isalpha()]
    token_count = sum(words[word] for word in _select_hosts(words, articles))
    is_frequent = token_count >= _MIN_HYPHEN_TOKEN_FRACTION * sum(words.values())
    return clitics + articles if is_frequent else clitics


def _select_hosts(words: Iterable[str], clitics: list[str]) -> list[str]:
    enclitics = tuple(clitic for clitic in clitics if clitic.startswith("'"))
    proclitics = tuple(clitic for clitic in clitics if not clitic.startswith("'"))
    return [word for word in words if word.startswith(proclitics) or word.endswith(enclitics)]


def _find_boundaries(key: str, boundaries: str) -> Iterator[tuple[int, bool]]:
    """Yield (split index, whether the clitic is first) for each way to read a clitic in `key`."""
    for boundary in boundaries:
        if 0 < (first := key.find(boundary)) <= _MAX_CLITIC_LETTERS and first + 1 < len(key):
            yield first + 1, True
    last = key.rfind("'") if "'" in boundaries else -1
    if last > 0 and 1 < len(key) - last <= _MAX_CLITIC_LETTERS:
        yield last, False
