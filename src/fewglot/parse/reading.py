"""Reading the parser's input, with detection of CoNLL-U and tokenization of raw text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, islice, pairwise
from pathlib import Path
from typing import Self

from fewglot.config import FilePath
from fewglot.data.documents import PlainText
from fewglot.data.sentence import BLANK, NO_HEAD, Sentence
from fewglot.errors import UserError
from fewglot.formats.conllu import MAX_SENTENCE_WORDS, read_conllu
from fewglot.formats.decoding import Encodings
from fewglot.formats.selection import FileSpec, open_sides
from fewglot.formats.text import get_display_name, read_raw_lines
from fewglot.parse.tokenizer import Segmenter, Tokenizer
from fewglot.text.orthography import OrthographyProfile
from fewglot.text.tokenization import normalize_line, split_by_max_length

SAMPLE_CHARACTER_COUNT = 200_000
"""About as much as the parser buffers in any case before its first output."""
MAX_RAW_TOKENS = 200
_SAMPLE_LINES = 50
_PRECHECK_SENTENCES = 200
_MAX_UNSEGMENTED_WORD_LENGTH = 3
# Also matches malformed CoNLL-U rows, which must be rejected instead of parsed as raw text.
_WORD_ROW = re.compile(
    r"[0-9]+(?:[-.][0-9]+)?(?:(?:\t[^\t]*){2}|(?=.*[ ,;]_[ ,;])(?:[ ,;]+[^ ,;]+){9})"
)


_RESERVED_ID_CHARACTERS = re.compile(r"[\s/]+")


@dataclass
class ParserInput:
    """An opened input, which can be read once. It has either `sentences` or `units`."""

    name: str
    sentences: Iterator[Sentence] | None = None
    """The content of CoNLL-U."""
    units: Iterator[tuple[str | None, str]] | None = None
    """The id and the raw text of each unit. A line of plain text has no id."""

    @classmethod
    def from_file(
        cls, file: FilePath | None, encoding: Encodings, language: str | None, *, trees: bool = True
    ) -> Self:
        """Open `file` (`FILE`, `FILE#NAME`, or None for standard input) in any supported format.

        `language` selects the text of a multilingual file. `trees` is as for `from_lines`.
        """
        name = get_display_name(file)
        if _has_conllu_extension(name):
            return cls.from_lines(read_raw_lines(file, encoding), name, trees=trees)
        [side] = open_sides([(language, file)], encoding, accept_conllu=True)
        if isinstance(side.content, PlainText):
            return cls.from_lines(side.content.lines, name, trees=trees)
        return cls(name, units=side.iterate_texts())

    @classmethod
    def from_lines(cls, lines: Iterable[str], name: str, *, trees: bool = True) -> Self:
        """Open `lines` of CoNLL-U or raw text, which messages call `name`.

        Without `trees`, heads and relations are ignored.
        """
        remaining_lines = iter(lines)
        sample: list[str] = []
        for line in remaining_lines:  # any number of comments may come first
            sample.append(line)
            if line.strip() and not line.startswith("#"):
                break
        sample += islice(remaining_lines, _SAMPLE_LINES)
        lines = chain(sample, remaining_lines)
        if _has_conllu_extension(name) or any(map(_WORD_ROW.match, sample)):
            return cls(name, sentences=read_conllu(lines, name, trees=trees))
        return cls(name, units=((None, line) for line in lines))

    def peek_texts(self, character_count: int) -> list[str]:
        """Return the first texts, of about `character_count` characters, without consuming them."""
        if self.sentences is not None:
            texts, self.sentences = _peek_texts(self.sentences, lambda s: s.text, character_count)
        else:
            texts, self.units = _peek_texts(self.units or (), lambda u: u[1], character_count)
        return texts

    def read_sentences(
        self, tokenizer: Tokenizer, language: str | None, *, mark_paragraphs: bool = False
    ) -> Iterator[Sentence]:
        """Yield the sentences. `tokenizer` splits raw text in `language`, which may be None.

        `mark_paragraphs` adds `# newpar` to plain text.
        """
        if self.sentences is not None:
            return self.sentences
        sample = self.peek_texts(SAMPLE_CHARACTER_COUNT) if tokenizer.needs_sample(language) else []
        segmenter = tokenizer.build_segmenter(language, sample)
        return _tokenize_units(self.units or (), self.name, segmenter, mark_paragraphs)


def check_first_sentences(file: Path, encoding: Encodings, language: str | None = None) -> None:
    """Validate the first sentences of `file`, to fail before the slow loading of a parser."""
    path = FileSpec.parse(file).path or file
    if not (path.is_fifo() or path.is_relative_to("/dev")):  # these can be read only once
        opened = ParserInput.from_file(file, encoding, language)
        list(islice(opened.read_sentences(Tokenizer(), language), _PRECHECK_SENTENCES))


def build_tokenized_sentences(sentences: Iterable[Sequence[str]]) -> Iterator[Sentence]:
    """Yield an unannotated `Sentence` for each list of words in `sentences`."""
    for number, words in enumerate(sentences, start=1):
        if isinstance(words, str | Sentence) or not 0 < len(words) <= MAX_SENTENCE_WORDS:
            raise UserError(
                f"Sentence {number} is not a list of 1 to {MAX_SENTENCE_WORDS:,} words. "
                "Give raw text or CoNLL-U as one string.",
                code="invalid_token_list",
                parameter="text",
            )
        forms = [normalize_line(word) or BLANK for word in words]
        yield _build_sentence(str(number), forms, [True] * len(forms), number)


def read_treebank(file: FilePath, encoding: Encodings) -> list[Sentence]:
    """Return the nonempty sentences of the CoNLL-U `file`. At least one word must have a head."""
    sentences = [
        sentence
        for sentence in read_conllu(read_raw_lines(file, encoding), str(file))
        if len(sentence)
    ]
    if all(head == NO_HEAD for sentence in sentences for head in sentence.heads):
        raise UserError(
            "no word has a head. Give a CoNLL-U file with trees.", code="no_trees", path=file
        )
    return sentences


def _has_conllu_extension(name: str) -> bool:
    return ".conllu" in Path(name).suffixes[-2:]


def _peek_texts[T](
    items: Iterable[T], get_text: Callable[[T], str], character_count: int
) -> tuple[list[str], Iterator[T]]:
    """Return the texts of the first `items`, and an iterator over all `items`."""
    remaining_items, buffer, texts = iter(items), [], []
    for item in remaining_items:
        buffer.append(item)
        texts.append(get_text(item)[:character_count])
        if (character_count := character_count - len(texts[-1]) - 1) <= 0:
            break
    return texts, chain(buffer, remaining_items)


def _tokenize_units(
    units: Iterable[tuple[str | None, str]], name: str, segmenter: Segmenter, mark_paragraphs: bool
) -> Iterator[Sentence]:
    """Blank lines separate paragraphs, and a line of several sentences is a paragraph by itself."""
    sentence_numbers = count(1)
    id_counts: Counter[str] = Counter()
    previous_sentence_count = 0
    for position, (unit_id, text) in enumerate(units, start=1):
        line, line_number = normalize_line(text), position if unit_id is None else 0
        sentence_spans = segmenter.segment_line(line)
        starts_paragraph = previous_sentence_count != 1 or len(sentence_spans) > 1
        previous_sentence_count = len(sentence_spans)
        segments = []
        for spans in sentence_spans:
            tokens = [line[start:end] for start, end in spans]
            segments += [tokens[span] for span in split_by_max_length(tokens, MAX_RAW_TOKENS)]
        if token := _find_unsegmented_token(line, chain(*segments), segmenter.profile):
            raise UserError(
                f"'{token[:20]}' is written without spaces, so its word boundaries are unknown. "
                "Put spaces between the words, or give CoNLL-U.",
                code="unsegmented_text",
                path=name if unit_id is None else f"{name}, at {unit_id}",
                line=line_number or None,
            )
        gaps = (line[end:start] for (_, end), (start, _) in pairwise(chain(*sentence_spans)))
        has_space_after = chain((" " in gap for gap in gaps), [True])
        for index, tokens in enumerate(segments):
            if unit_id is None:
                sentence_id = str(next(sentence_numbers))
            else:
                suffix = f"-s{index + 1}" if len(segments) > 1 else ""
                sentence_id = _allocate_id((unit_id.strip() or str(position)) + suffix, id_counts)
            space_after = list(islice(has_space_after, len(tokens)))
            result = _build_sentence(sentence_id, tokens, space_after, line_number)
            if mark_paragraphs and unit_id is None and starts_paragraph and index == 0:
                result = replace(result, non_word_lines=[(0, "# newpar"), *result.non_word_lines])
            yield result


def _allocate_id(requested_id: str, id_counts: Counter[str]) -> str:
    """Return `requested_id` as a valid `sent_id` that is not yet in `id_counts`, and add it."""
    sentence_id = _RESERVED_ID_CHARACTERS.sub("_", normalize_line(requested_id))
    while sentence_id in id_counts:
        id_counts[sentence_id] += 1
        sentence_id = f"{sentence_id}~{id_counts[sentence_id]}"
    id_counts[sentence_id] = 1
    return sentence_id


def _find_unsegmented_token(
    line: str, tokens: Iterable[str], profile: OrthographyProfile
) -> str | None:
    """Return a token that needs word segmentation. A `line` without spaces has a lower limit."""
    candidates = (
        token
        for token in tokens
        if "/" not in token and profile.is_unsegmented(token, _MAX_UNSEGMENTED_WORD_LENGTH)
    )
    return next((t for t in candidates if " " not in line or profile.is_unsegmented(t)), None)


def _build_sentence(
    sentence_id: str, tokens: list[str], has_space_after: list[bool], line_number: int
) -> Sentence:
    pairs = list(zip(tokens, has_space_after, strict=True))
    words = [
        [str(i), token, *[BLANK] * 7, BLANK if space_after else "SpaceAfter=No"]
        for i, (token, space_after) in enumerate(pairs, start=1)
    ]
    text = "".join(token + " " * space_after for token, space_after in pairs).removesuffix(" ")
    return Sentence(
        words, [(0, f"# sent_id = {sentence_id}"), (0, f"# text = {text}")], line_number
    )
