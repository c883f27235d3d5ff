"""A reviewer's decisions on dictionary entries."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from fewglot.errors import UserError
from fewglot.text.orthography import OrthographyProfile
from fewglot.text.privacy import is_private

log = logging.getLogger(__name__)

type ReviewAction = Literal["accept", "reject", "correct"]


class Decision(NamedTuple):
    """A reviewer's judgement of one entry. It applies in both directions of the language pair."""

    source_language: str
    target_language: str
    source: str
    target: str
    action: ReviewAction
    corrections: tuple[str, ...] = ()
    """For `correct`, which rejects `target`: the translations that are accepted instead."""


def merge_decisions(
    decisions: Iterable[Decision], profiles: Mapping[str, OrthographyProfile]
) -> list[Decision]:
    """Return the last of `decisions` on each pair of terms, as `accept` or `reject`.

    The terms are normalized by `profiles`, which has the model's languages. Decisions on private
    strings are dropped, because a model stores none.
    """
    merged: dict[frozenset[tuple[str, str]], Decision] = {}
    private_count = 0
    for decision in _expand_corrections(decisions):
        languages = decision.source_language, decision.target_language
        if len(profiles.keys() & set(languages)) != 2:
            raise UserError(
                f"The review is of {' and '.join(languages)}, and this alignment has "
                f"{', '.join(profiles)}. Use the language names of the reviewed alignment.",
                code="unknown_language",
                parameter="review",
            )
        source = profiles[languages[0]].normalize(decision.source)
        target = profiles[languages[1]].normalize(decision.target)
        if is_private_term(source) or is_private_term(target):
            private_count += 1
        elif source and target:
            sides = zip(languages, (source, target), strict=True)
            key = frozenset((name, profiles[name].fold_case(text)) for name, text in sides)
            merged[key] = decision._replace(source=source, target=target)
    if private_count:
        log.warning(
            f"Pairs that are not used: {private_count:,}. They contain an address, a long number "
            "or a sentence, which a model does not store."
        )
    return list(merged.values())


def is_private_term(term: str) -> bool:
    """Return whether the word or phrase `term` is private, or has a private word."""
    return is_private(term) or any(map(is_private, term.split()))


def select_pairs(
    decisions: Iterable[Decision], direction: tuple[str, str], action: ReviewAction
) -> list[tuple[str, str]]:
    """Return the terms of the merged `decisions` that have `action`, oriented as `direction`."""
    pairs = []
    for decision in decisions:
        if decision.action == action and decision[:2] == direction:
            pairs.append((decision.source, decision.target))
        elif decision.action == action and decision[:2] == direction[::-1]:
            pairs.append((decision.target, decision.source))
    return pairs


def _expand_corrections(decisions: Iterable[Decision]) -> Iterator[Decision]:
    for decision in decisions:
        if decision.action not in ("accept", "reject", "correct"):
            raise UserError(
                f"The decision on {decision.source} has the action {decision.action!r}. "
                "Use accept, reject or correct.",
                code="invalid_option",
                parameter="review",
            )
        yield Decision(*decision[:4], "accept" if decision.action == "accept" else "reject")
        corrections = decision.corrections
        for target in [corrections] if isinstance(corrections, str) else corrections:
            yield Decision(*decision[:3], target, "accept")
