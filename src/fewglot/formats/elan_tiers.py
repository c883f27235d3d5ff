"""Loads an ELAN file as a tree of tiers, with the annotations of each tier in reading order."""

import tempfile
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

lazy from lxml import etree  # type: ignore[import-untyped]
lazy from pympi.Elan import Eaf  # type: ignore[import-untyped]

from fewglot.errors import UserError
from fewglot.formats.sources import Source
from fewglot.formats.xml import iterate_elements
from fewglot.text.tokenization import normalize_unit_text

_SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"


class Annotation(NamedTuple):
    text: str
    start: int
    """In milliseconds. An annotation without a time of its own has that of its parent."""
    end: int
    start_slot: str | None = None
    end_slot: str | None = None


@dataclass(eq=False)
class Tier:
    name: str
    attributes: Mapping[str, str]
    annotations: dict[str, Annotation] = field(default_factory=dict)
    """By annotation id."""
    ids_by_parent: dict[str, list[str]] = field(default_factory=dict)
    """The ids of this tier's annotations under each annotation of the parent tier."""
    children: list[Tier] = field(default_factory=list)

    @property
    def texts(self) -> list[str]:
        return [annotation.text for annotation in self.annotations.values() if annotation.text]

    @property
    def subdivision_ratio(self) -> float:
        """The mean number of annotations under one annotation of the parent tier."""
        return len(self.annotations) / max(1, len(self.ids_by_parent))


def load_tiers(source: Source) -> list[Tier]:
    """Return the independent tiers of `source`, each with its dependent tiers."""
    try:
        eaf = _parse_document(source)
        child_names = defaultdict(list)
        for name, (_, _, attributes, _) in eaf.tiers.items():
            child_names[attributes.get("PARENT_REF")].append(name)
        times = _fill_times(eaf.timeslots)

        def build_tier(name: str, parent: Tier | None) -> Tier:
            aligned, referring, attributes, _ = eaf.tiers[name]
            tier = Tier(name, attributes)
            annotations = {
                key: Annotation(normalize_unit_text(text), times[start], times[end], start, end)
                for key, (start, end, text, _) in aligned.items()
            }
            if parent is None:
                tier.annotations = dict(sorted(annotations.items(), key=lambda i: i[1].start))
            else:
                _attach_aligned(tier, annotations, parent, eaf.timeslots)
                _attach_referring(tier, referring, parent)
            tier.children = [build_tier(child_name, tier) for child_name in child_names[name]]
            return tier

        return [build_tier(name, None) for name in child_names[None]]
    except (KeyError, IndexError, ValueError, RecursionError) as error:
        raise UserError(
            f"invalid ELAN file (missing or malformed {error}). Open it in ELAN and save it again.",
            code="invalid_elan",
            path=source.name,
        ) from error


def _parse_document(source: Source) -> Any:
    """pympi reads only uncompressed paths and expands entities, so it is given a checked copy."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "copy.eaf")
        for root in iterate_elements(source, "ANNOTATION_DOCUMENT", "ANNOTATION_DOCUMENT"):
            # pympi raises KeyError where optional attributes are absent.
            root.set(_SCHEMA_LOCATION, "")
            root[:] = [child for child in root if child.tag in ("TIME_ORDER", "TIER")]
            path.write_bytes(etree.tostring(root, encoding="utf-8"))
        return Eaf(str(path), suppress_version_warning=True)


def _fill_times(slots: Mapping[str, int | None]) -> dict[str, int]:
    """Give each unaligned time slot the time of the slot before it."""
    times, previous = {}, 0
    for slot, time in slots.items():
        times[slot] = previous = previous if time is None else time
    return times


def _attach_aligned(
    tier: Tier, annotations: dict[str, Annotation], parent: Tier, slots: Mapping[str, int | None]
) -> None:
    # A time subdivision is a chain of shared slots, most of which may have no time.
    id_by_start_slot = {annotation.start_slot: key for key, annotation in annotations.items()}
    for parent_id, parent_annotation in parent.annotations.items():
        slot = parent_annotation.start_slot
        while slot != parent_annotation.end_slot and (key := id_by_start_slot.pop(slot, None)):
            annotation = annotations.pop(key)
            if annotation.start_slot is None or slots[annotation.start_slot] is None:
                annotation = annotation._replace(start=parent_annotation.start)
            if annotation.end_slot is None or slots[annotation.end_slot] is None:
                annotation = annotation._replace(end=parent_annotation.end)
            tier.annotations[key] = annotation
            tier.ids_by_parent.setdefault(parent_id, []).append(key)
            slot = annotation.end_slot
    # The others are included in the parent's time span.
    parents = sorted(parent.annotations.items(), key=lambda item: item[1].start)
    parent_starts = [annotation.start for _, annotation in parents]
    for key, annotation in sorted(annotations.items(), key=lambda item: item[1].start):
        index = bisect_right(parent_starts, annotation.start) - 1
        if index >= 0 and annotation.start <= parents[index][1].end:
            tier.annotations[key] = annotation
            tier.ids_by_parent.setdefault(parents[index][0], []).append(key)


def _attach_referring(tier: Tier, referring: Mapping[str, tuple[Any, ...]], parent: Tier) -> None:
    previous_ids: dict[str, dict[str, str | None]] = defaultdict(dict)
    for key, (parent_id, _, previous_id, _) in referring.items():
        previous_ids[parent_id][key] = previous_id
    for parent_id, span in parent.annotations.items():
        for key in _order_chain(previous_ids.get(parent_id, {})):
            tier.annotations[key] = span._replace(text=normalize_unit_text(referring[key][1]))
            tier.ids_by_parent.setdefault(parent_id, []).append(key)


def _order_chain(previous_ids: Mapping[str, str | None]) -> Iterator[str]:
    """Order the keys so that each follows the annotation that it names as its predecessor."""
    remaining = dict(previous_ids)
    for last_id in previous_ids:
        chain: list[str] = []
        key: str | None = last_id
        while key in remaining:
            chain.append(key)
            key = remaining.pop(key)
        yield from reversed(chain)
