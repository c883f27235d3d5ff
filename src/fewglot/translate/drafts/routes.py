"""Streaming translation along a route of one direction, or of several through pivot languages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fewglot.translate.drafts.drafter import Drafter
from fewglot.translate.drafts.result import Draft, merge_flagged_words


def stream_route(
    drafters: Sequence[Drafter], chunks: Iterable[Sequence[str]], *, confidence: bool
) -> Iterator[Draft]:
    """Yield the draft of each line of `chunks` after all `drafters`, with `confidence` or not.

    The chunks are pipelined: the engine searches one while the previous one is decoded.
    """
    previous_drafts: Iterable[Draft] = ()
    for chunk in chunks:
        pending_drafts = drafters[0].draft_lines(chunk, confidence=confidence)
        for drafter in drafters[1:]:
            pending_drafts = _continue_from_pivot(drafter, pending_drafts, confidence)
        yield from previous_drafts
        previous_drafts = pending_drafts
    yield from previous_drafts


def _continue_from_pivot(
    drafter: Drafter, pivot_drafts: Iterable[Draft], confidence: bool
) -> Iterator[Draft]:
    """Yield the translations of `pivot_drafts`, with the flags and uncertainty of both steps."""
    first_drafts = list(pivot_drafts)
    drafts = drafter.draft_lines([draft.text for draft in first_drafts], confidence=confidence)
    for first, second in zip(first_drafts, drafts, strict=True):
        flagged_words = merge_flagged_words([first.flagged_words, second.flagged_words])
        if first.confidence is not None and second.confidence is not None:
            second = replace(second, confidence=first.confidence * second.confidence)
        yield replace(second, flagged_words=flagged_words)
