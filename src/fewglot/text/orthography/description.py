"""A profile in plain words."""

from collections.abc import Sequence

from fewglot.text.orthography.profile import OrthographyProfile

_MAX_LISTED_ITEMS = 10
_SEPARATOR_NAMES = {
    " ": "spaces",
    "\u200b": "zero-width spaces (U+200B)",
    "\u1361": "the wordspace ፡ (U+1361)",
}
_CASE_MAPPING_NOTES = {"standard": "", "turkic": "; I ı and İ i are pairs", "saltillo": "; ꞌ has Ꞌ"}


def describe_profile(profile: OrthographyProfile) -> list[str]:
    """Return one line for each aspect of `profile` about which there is something to say."""
    lines = [f"Words are separated by {_SEPARATOR_NAMES[profile.word_separator]}."]
    if profile.unsegmented_tibetan:
        lines.append("Tibetan script is not segmented into words.")
    if letters := _describe_letters(profile):
        lines.append(f"Marks read as letters: {letters}.")
    if profile.apostrophe:
        variants = [v for v in profile.apostrophe_variants if v not in (profile.apostrophe, "Ꞌ")]
        spelling = (
            f"The apostrophe is written {profile.apostrophe} (U+{ord(profile.apostrophe):04X})"
        )
        lines.append(
            spelling + (f"; in a word, {' '.join(variants)} count as it." if variants else ".")
        )
    lists = {
        "Clitics split off": list(profile.clitics),
        "Other marks that end a sentence": list(profile.sentence_ends),
        "Abbreviations": [f"{word}." for word in profile.abbreviations],
        "Quotes": [f"{pair[0]}…{pair[1]}" for pair in profile.quotes],
    }
    lines += [f"{name}: {_format_items(items)}" for name, items in lists.items() if items]
    if profile.verse_numbers:
        lines.append("Verse numbers are split from the words that they touch.")
    start = "start with a capital" if profile.starts_with_capital else "need no capital"
    names = "" if profile.capitals_mark_names else "; a capital does not mark a name"
    lines.append(f"Sentences {start}{names}{_CASE_MAPPING_NOTES[profile.case_mapping]}.")
    return lines


def _describe_letters(profile: OrthographyProfile) -> str:
    positions = {
        "start": profile.initial_letters,
        "middle": profile.medial_letters + profile.apostrophe,
        "end": profile.final_letters,
    }
    marks = dict.fromkeys(profile.initial_letters + profile.medial_letters + profile.final_letters)
    return "; ".join(
        f"{mark} (word {', '.join(name for name, letters in positions.items() if mark in letters)})"
        for mark in marks
    )


def _format_items(items: Sequence[str]) -> str:
    omitted_count = len(items) - _MAX_LISTED_ITEMS
    listed = " ".join(items[:_MAX_LISTED_ITEMS])
    return f"{listed} and {omitted_count} more" if omitted_count > 0 else listed
