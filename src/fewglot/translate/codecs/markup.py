"""Markup around a translation: tags are removed from the source and placed in the output."""

import html
from collections.abc import Mapping, Sequence
from itertools import accumulate, count
from typing import NamedTuple

import regex

from fewglot.text.orthography import OrthographyProfile
from fewglot.text.orthography.protected_spans import (
    ProtectedSpan,
    enforce_protected_spans,
    find_protected_spans,
)
from fewglot.text.tokenization import is_punctuation
from fewglot.translate.codecs.correspondence import Link, WordMatcher, link_words

_BLOCK_ELEMENTS = frozenset(
    regex.findall(
        r"\w+",
        "address article aside blockquote body br button caption dd details div dl dt fieldset "
        "figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html legend li main nav "
        "ol option p pre script section select style summary table tbody td textarea tfoot th "
        "thead title tr ul",
    )
)
"""The HTML elements whose tags end a sentence."""
_VERBATIM_TAG = regex.compile(
    r"""<(?:script|style|pre|code)[\s>]|<[^>]*?\stranslate\s*=\s*["']?no\b""", regex.IGNORECASE
)
_MASK = regex.compile(r"\{_\d+\}")
_TAG_NAME = regex.compile(r"</?([^\s/>]*)")
_TEXT_CHARACTER = regex.compile(r"[\p{L}\p{M}'’]+")
_MAX_LINKED_TOKENS = 500
"""Linking is quadratic, so the tags of a longer sentence are placed by relative position."""


class Tag(NamedTuple):
    """A tag, with its character offset in the sentence without tags."""

    offset: int
    text: str


def find_verbatim_elements(text: str) -> list[tuple[int, int]]:
    """Return (start, end) of the elements of `text` that are code or have `translate="no"`."""
    tags = _find_tags(text)
    elements: list[tuple[int, int]] = []
    for opening, closing in sorted(_pair_tags([tag.text for tag in tags]).items()):
        is_nested = elements and tags[opening].start < elements[-1][1]
        if not is_nested and is_verbatim_tag(tags[opening].text):
            elements.append((tags[opening].start, tags[closing].end))
    return elements


def is_verbatim_tag(markup: str) -> bool:
    """Return whether `markup` starts with the opening tag of an element that is not translated."""
    return _VERBATIM_TAG.match(markup) is not None


def is_block_tag(markup: str) -> bool:
    """Return whether `markup` starts with a tag that ends a sentence, such as `<p>`."""
    return _get_name(markup) in _BLOCK_ELEMENTS


def split_blocks(line: str) -> tuple[list[str], dict[str, str]]:
    """Return `line` as text at even indices and block markup at odd ones, and the masked elements.

    Each inline verbatim element is replaced by a placeholder, which the mapping resolves. An entity
    that stands for a letter is replaced by that letter.
    """
    elements: dict[str, str] = {}
    if not find_protected_spans(line):
        return [line], elements
    masks = (mask for index in count() if (mask := f"{{_{index}}}") not in line)
    verbatim_ends = dict(find_verbatim_elements(line))
    parts, offset = [""], 0
    for span in find_protected_spans(line):
        if span.start < offset:
            continue
        parts[-1] += line[offset : span.start]
        offset = verbatim_ends.get(span.start, span.end)
        markup = line[span.start : offset]
        if is_block_tag(markup):
            parts += [markup, ""]
        elif span.start in verbatim_ends:
            elements[mask := next(masks)] = markup
            parts[-1] += mask
        else:
            character = html.unescape(markup) if span.kind == "entity" else ""
            parts[-1] += character if _TEXT_CHARACTER.fullmatch(character) else markup
    parts[-1] += line[offset:]
    return parts, elements


def restore_elements(text: str, elements: Mapping[str, str]) -> str:
    """Return `text` with the masked `elements` of `split_blocks` in place of their masks."""
    return _MASK.sub(lambda mask: elements.get(mask[0], mask[0]), text) if elements else text


def replace_stripped_text(text: str, replacement: str) -> str:
    """Return `replacement` with the white space that surrounds `text`, or `text` if it is empty."""
    if not replacement:
        return text
    return text.removesuffix(text.lstrip()) + replacement + text.removeprefix(text.rstrip())


def remove_tags(sentence: str) -> tuple[str, list[Tag]]:
    """Return the normalized `sentence` without its tags, and those tags."""
    spans = _find_tags(sentence)
    if not spans:
        return sentence, []
    text, tags, offset = "", list[Tag](), 0
    for span in [*spans, ProtectedSpan(len(sentence), len(sentence), "")]:
        part = sentence[offset : span.start]
        if text[-1:] in ("", " "):
            part = part.lstrip(" ")
        elif text[-1].isalpha() and part[:1].isalpha() and _separates_words(tags, len(text)):
            text += " "
        text, offset = text + part, span.end
        tags.append(Tag(len(text), span.text))
    return text.rstrip(" "), tags[:-1]


def insert_tags(
    tags: Sequence[Tag],
    source: str,
    output: str,
    orthographies: tuple[OrthographyProfile, OrthographyProfile],
    matcher: WordMatcher | None,
) -> str:
    """Return `output` with the `tags` of `source`, in order, around their content's translation.

    `orthographies` are the profiles of `source` and `output`, and `matcher` compares their words.
    """
    source_spans, output_spans = map(_locate_tokens, (source, output), orthographies, strict=True)
    source_words, output_words = (
        [span.text for span in spans] for spans in (source_spans, output_spans)
    )
    is_linked = max(len(source_words), len(output_words)) <= _MAX_LINKED_TOKENS
    links = link_words(source_words, output_words, matcher) if is_linked else []
    partners = _pair_tags([tag.text for tag in tags])
    # A gap is the number of tokens before a tag. A tag inside a word moves to the word's edge.
    source_gaps = [
        sum(
            span.start < tag.offset if _is_closing(tag.text) else span.end <= tag.offset
            for span in source_spans
        )
        for tag in tags
    ]
    sizes = len(source_words), len(output_words)
    gaps = [_project_gap(gap, links, *sizes) for gap in source_gaps]
    for opening, closing in partners.items():
        content = range(source_gaps[opening], source_gaps[closing])
        if len(content) < len(source_words) and content:
            gaps[opening], gaps[closing] = _project_content(
                content, (gaps[opening], gaps[closing]), links, output_words
            )
    return _write_tags(output, output_spans, sorted(gaps), [tag.text for tag in tags])


def enforce_placeholders(source: str, output: str, orthography: OrthographyProfile) -> str:
    """Return `output` with each placeholder of `source` exactly once, positional ones in order.

    `orthography` is the profile of `output`.
    """
    spans = find_protected_spans(source)
    if not spans or [s.text for s in spans] == [s.text for s in find_protected_spans(output)]:
        return output
    output_spans = _locate_tokens(output, orthography)
    tokens = enforce_protected_spans(spans, len(source), [span.text for span in output_spans])
    if len(tokens) != len(output_spans):
        return orthography.detokenize(tokens)
    spaces = [output[span.start - 1 : span.start] == " " for span in output_spans]
    return orthography.detokenize(tokens, spaces)


def _find_tags(text: str) -> list[ProtectedSpan]:
    return [span for span in find_protected_spans(text) if span.kind == "tag"]


def _get_name(tag: str) -> str:
    return match[1].lower() if (match := _TAG_NAME.match(tag)) else ""


def _is_closing(tag: str) -> bool:
    return tag.startswith("</")


def _separates_words(tags: Sequence[Tag], offset: int) -> bool:
    """Return whether the last `tags`, at `offset`, act as a space: `<x/>` or `</a><b>`."""
    last_tag = tags[-1].text
    follows_closing = len(tags) > 1 and tags[-2].offset == offset and _is_closing(tags[-2].text)
    return last_tag.endswith("/>") or (follows_closing and not _is_closing(last_tag))


def _pair_tags(tags: Sequence[str]) -> dict[int, int]:
    """Map the index of each opening tag in `tags` to that of its closing tag, if it has one."""
    open_indices: dict[str, list[int]] = {}
    partners = {}
    for index, tag in enumerate(tags):
        stack = open_indices.setdefault(_get_name(tag), [])
        if _is_closing(tag) and stack:
            partners[stack.pop()] = index
        elif not _is_closing(tag) and not tag.endswith("/>"):
            stack.append(index)
    return partners


def _locate_tokens(text: str, orthography: OrthographyProfile) -> list[ProtectedSpan]:
    spans, offset = [], 0
    for word in (word for _, word in orthography.find_token_spans(text)):
        for token in orthography.detach_clitics([word]):
            start = text.index(token, offset)
            spans.append(ProtectedSpan(start, offset := start + len(token), token))
    return spans


def _project_gap(gap: int, links: Sequence[Link], source_length: int, output_length: int) -> int:
    """Return the output gap that the fewest `links` cross, nearest to the source `gap`."""
    expected = gap * output_length / max(1, source_length)
    if gap in (0, source_length) or not links:
        return round(expected)
    gains = [0.0] * (output_length + 1)
    for row, column, score in links:
        gains[column + 1] = score if row < gap else -score
    totals = list(accumulate(gains))
    return max(range(output_length + 1), key=lambda index: (totals[index], -abs(index - expected)))


def _project_content(
    content: range, default: tuple[int, int], links: Sequence[Link], output_words: Sequence[str]
) -> tuple[int, int]:
    """Return the output gaps around the translation of the source tokens `content`.

    It is the maximum subarray of link scores, which count against it if their source is outside
    `content`. Unlinked words beside it are added, up to the length of `content`. Without any link
    from `content`, return `default`.
    """
    gains = {column: score if row in content else -score for row, column, score in links}
    (start, end), best_total, total, run_start = default, 0.0, 0.0, 0
    for column in sorted(gains):
        if total <= 0:
            total, run_start = 0.0, column
        if (total := total + gains[column]) > best_total:
            start, end, best_total = run_start, column + 1, total

    def is_unlinked(column: int) -> bool:
        is_inside = 0 <= column < len(output_words)
        return is_inside and column not in gains and not is_punctuation(output_words[column])

    while end - start < len(content) and (is_unlinked(end) or is_unlinked(start - 1)):
        start, end = (start, end + 1) if is_unlinked(end) else (start - 1, end)
    return start, end


def _write_tags(
    output: str, spans: Sequence[ProtectedSpan], gaps: Sequence[int], tags: Sequence[str]
) -> str:
    """Insert `tags` at the ascending `gaps` between `spans`. Closing tags precede a gap's space."""
    parts, offset = [], 0
    for gap, tag in zip(gaps, tags, strict=True):
        if _is_closing(tag) or gap == len(spans):
            position = spans[gap - 1].end if gap else 0
        else:
            position = spans[gap].start
        parts += [output[offset:position], tag]
        offset = max(offset, position)
    return "".join(parts) + output[offset:]
