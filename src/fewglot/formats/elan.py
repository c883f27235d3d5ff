"""ELAN annotation files: utterances, with their transcription and translations."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fewglot.data.documents import (
    SAMPLE_SIZE,
    Column,
    Document,
    DocumentKind,
    Role,
    Unit,
    UnitStore,
)
from fewglot.formats.elan_tiers import Tier, load_tiers
from fewglot.formats.interlinear import join_tokens
from fewglot.formats.labels import (
    PRIMARY_LABELS,
    are_identifiers,
    classify_column,
    compute_mean_word_count,
    parse_terms,
    split_label,
)
from fewglot.formats.sources import Source

_SPEAKER_AFFIX = re.compile(r"@.*$|^[A-Z]_(?=(?:phrase|word|morph|paragraph)\b)")
_INTERLINEAR_LABELS = parse_terms("ge gl gloss glosses lit mb morph morpheme morphemes")
_TRANSLATION_LABELS = parse_terms("free ft fte ftn gls tl translation translations")
_WORD_LEVEL_RATIO = 1.2
"""A tier with more annotations than this for each parent annotation divides it into words."""
_MIN_OVERLAP = 0.5
"""Annotations of independent tiers form one unit above this intersection over union."""


class _Member(NamedTuple):
    """A tier under the utterance tier, or the utterance tier itself."""

    tier: Tier
    path: tuple[Tier, ...]
    """The tiers from below the utterance tier down to this one."""

    @property
    def is_word_level(self) -> bool:
        return any(_divides_into_words(tier) for tier in self.path)

    def get_text(self, utterance_id: str) -> str:
        ids = [utterance_id]
        for tier in self.path:
            ids = [key for parent_id in ids for key in tier.ids_by_parent.get(parent_id, ())]
        return join_tokens([text for key in ids if (text := self.tier.annotations[key].text)])


class _Span(NamedTuple):
    start: int
    end: int
    texts: dict[str, str]


def read_elan(source: Source) -> Document:
    """Read one unit for each utterance, in time order, with a column for each tier.

    Tiers that differ only in their speaker (`tx@A`, `tx@B`) also form one column (`tx`).
    """
    utterance_tiers = [tier for root in load_tiers(source) for tier in _find_utterance_tiers(root)]
    families = [list(_iterate_members(tier, ())) for tier in utterance_tiers]
    members = [member for family in families for member in family]
    roles = {name: role for family in families for name, role in _assign_roles(family).items()}
    columns, shared_names = _build_columns([member.tier for member in members], roles)
    spans = []
    for utterance_tier, family in zip(utterance_tiers, families, strict=True):
        for key, annotation in utterance_tier.annotations.items():
            texts = {member.tier.name: text for member in family if (text := member.get_text(key))}
            texts |= {shared_names[name]: texts[name] for name in texts if name in shared_names}
            if texts:
                spans.append(_Span(annotation.start, annotation.end, texts))
    units = UnitStore(
        Unit(f"{_format_time(span.start)}-{_format_time(span.end)}", span.texts)
        for span in _merge_simultaneous(spans)
    )
    return Document(source.name, DocumentKind.TEXT, columns, units, "annotations")


def _classify_tier(tier: Tier) -> Role | None:
    """Return the role of a tier that holds no language, or None if it may hold one."""
    label = _SPEAKER_AFFIX.sub("", tier.name)
    if not tier.texts or not _INTERLINEAR_LABELS.isdisjoint(split_label(label)):
        return Role.ANNOTATION
    sample = tier.texts[:SAMPLE_SIZE]
    return Role.IDENTIFIER if are_identifiers(sample) else classify_column(label, sample)


def _has_language(tier: Tier) -> bool:
    return _classify_tier(tier) is None


def _divides_into_words(tier: Tier) -> bool:
    if tier.subdivision_ratio <= _WORD_LEVEL_RATIO or compute_mean_word_count(tier.texts) >= 2:
        return False
    # Phrases that are written without spaces, or only numbered, show in their translations.
    translations = (child for child in tier.children if _has_label(child, _TRANSLATION_LABELS))
    return all(compute_mean_word_count(child.texts) < 3 for child in translations)


def _find_utterance_tiers(tier: Tier) -> list[Tier]:
    """Descend through tiers of titles and paragraphs, which only group the utterances."""

    def holds_utterances(child: Tier) -> bool:
        if not _has_language(child):
            return not _has_language(tier)
        return child.subdivision_ratio > _WORD_LEVEL_RATIO and not _divides_into_words(child)

    groups = [child for child in tier.children if child.children and holds_utterances(child)]
    if not groups or any(_has_language(child) for child in tier.children if child not in groups):
        return [tier]
    return [utterance_tier for child in groups for utterance_tier in _find_utterance_tiers(child)]


def _iterate_members(tier: Tier, path: tuple[Tier, ...]) -> Iterator[_Member]:
    if tier.texts:
        yield _Member(tier, path)
    for child in tier.children:
        yield from _iterate_members(child, (*path, child))


def _assign_roles(family: Sequence[_Member]) -> dict[str, Role]:
    roles = {member.tier.name: _classify_tier(member.tier) for member in family}
    candidates = [member for member in family if roles[member.tier.name] is None]
    phrase_level = [member for member in candidates if not member.is_word_level]
    untranslated = [m for m in candidates if not _has_label(m.tier, _TRANSLATION_LABELS)]
    ranked = [
        [m for m in untranslated if not m.path],
        [m for m in untranslated if not m.is_word_level and _has_label(m.tier, PRIMARY_LABELS)],
        [m for m in untranslated if not m.is_word_level and m.tier.children],
        [m for m in untranslated if m.is_word_level][:1],
        untranslated if len(untranslated) == 1 else [],
    ]
    primaries = {member.tier.name for member in next(filter(None, ranked), [])}
    for member in phrase_level:
        is_translation = primaries or _has_label(member.tier, _TRANSLATION_LABELS)
        roles[member.tier.name] = Role.TRANSLATION if is_translation else Role.LANGUAGE
    roles |= dict.fromkeys(primaries, Role.PRIMARY)
    return {name: role or Role.ANNOTATION for name, role in roles.items()}


def _has_label(tier: Tier, labels: frozenset[str]) -> bool:
    return not labels.isdisjoint(split_label(tier.name))


def _build_columns(
    tiers: Sequence[Tier], roles: dict[str, Role]
) -> tuple[list[Column], dict[str, str]]:
    """Return the columns, and the name of the column that each speaker's tier contributes to."""
    groups: dict[str, list[Tier]] = defaultdict(list)
    for tier in tiers:
        name = _SPEAKER_AFFIX.sub("", tier.name)
        if participant := tier.attributes.get("PARTICIPANT", "").strip():
            name = re.sub(rf"(?<![^\W_]){re.escape(participant)}(?![^\W_])", "", name)
        groups[name.strip(" _-.") or tier.attributes.get("LINGUISTIC_TYPE_REF", "")].append(tier)
    # DEFAULT_LOCALE is a keyboard setting. It is evidence only where the tiers differ in it.
    locales = {t.attributes.get("DEFAULT_LOCALE") for t in tiers if roles[t.name].is_language}
    use_locales = len(locales) > 1 and None not in locales
    columns: list[Column] = []
    shared_names: dict[str, str] = {}
    for name, group in groups.items():
        described = [_describe_tier(tier, roles[tier.name], name, use_locales) for tier in group]
        speaker_count = len({(t.attributes.get("PARTICIPANT"), "@" in t.name) for t in group})
        has_speakers = speaker_count > 1 or any(_SPEAKER_AFFIX.search(t.name) for t in group)
        if len(group) > 1 and has_speakers and name and name not in roles:
            largest = max(range(len(group)), key=lambda index: len(group[index].annotations))
            columns.append(replace(described[largest], name=name))
            columns += [Column(tier.name, Role.ANNOTATION) for tier in group]
            shared_names |= {tier.name: name for tier in group}
        else:
            columns += described
    return columns, shared_names


def _describe_tier(tier: Tier, role: Role, base_name: str, use_locale: bool) -> Column:
    locale = tier.attributes.get("DEFAULT_LOCALE") if use_locale else None
    aliases = (base_name, tier.attributes.get("LANG_REF") or locale, *split_label(base_name))
    is_language_code = bool(re.fullmatch("[a-z]{2,3}", tier.name)) and not _has_label(
        tier, PRIMARY_LABELS | _TRANSLATION_LABELS
    )
    return Column(tier.name, role, tuple(filter(None, aliases)), is_language_code)


def _merge_simultaneous(spans: list[_Span]) -> list[_Span]:
    """Sort `spans` by time, and merge those of independent tiers that cover the same speech."""
    merged: list[_Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        for earlier in merged[-3:]:
            intersection = min(span.end, earlier.end) - span.start
            union = max(span.end, earlier.end) - earlier.start
            if intersection > _MIN_OVERLAP * union and earlier.texts.keys().isdisjoint(span.texts):
                earlier.texts.update(span.texts)
                break
        else:
            merged.append(span)
    return merged


def _format_time(milliseconds: int) -> str:
    minutes, remainder = divmod(milliseconds, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{remainder / 1000:06.3f}"
