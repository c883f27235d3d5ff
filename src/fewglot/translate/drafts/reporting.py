"""Warnings about drafts whose flags the caller does not see."""

import logging
from collections.abc import Callable, Iterable, Iterator

from fewglot.translate.drafts.result import Draft, Flag

log = logging.getLogger(__name__)

_MESSAGES = {
    Flag.MISSING_NEGATION: "A negation seems to be lost, which reverses the meaning",
    Flag.MISSING_NUMBER: "A number is lost",
    Flag.MISSING_NAME: "A name is lost",
    Flag.MISSING_TERM: "A key term is lost",
    Flag.MISSING_WORD: "A word seems to be untranslated, which may change the meaning",
    Flag.UNKNOWN_WORD: "A word is not in the training text, so its translation is a guess or a gap",
}
_LINES_PER_WARNING = 50


def describe_line_by_number(index: int) -> str:
    """Return the name of the line at `index`, counted from 0, in a warning."""
    return f"line {index + 1}"


def report_flags(drafts: Iterable[Draft], describe_line: Callable[[int], str]) -> Iterator[str]:
    """Yield the text of each of `drafts`, and log the flagged ones in groups, by flag.

    `describe_line` returns the name of the line at an index.
    """
    pending: dict[Flag, list[str]] = {flag: [] for flag in _MESSAGES}

    def log_pending_lines(flag: Flag) -> None:
        if pending[flag]:
            log.warning(f"{_MESSAGES[flag]}: {'; '.join(pending[flag])}.")
            pending[flag].clear()

    try:
        for index, draft in enumerate(drafts):
            for flag, words in draft.flagged_words.items():
                if flag in pending:
                    pending[flag].append(f"{describe_line(index)} ({', '.join(words)})")
                    if len(pending[flag]) == _LINES_PER_WARNING:
                        log_pending_lines(flag)
            yield draft.text
    finally:  # also if the caller takes the last line and never exhausts the iterator
        for flag in pending:
            log_pending_lines(flag)
