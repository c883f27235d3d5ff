"""Translation of text lines: sentence splitting, encoding, search and decoding."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from fewglot.data.ragged import RaggedIds
from fewglot.translate.codecs import final_marks, markup
from fewglot.translate.codecs.base import TextCodec
from fewglot.translate.codecs.correspondence import WordMatcher
from fewglot.translate.codecs.tokens import Segment

log = logging.getLogger(__name__)


class Sentence(NamedTuple):
    """A normalized source sentence."""

    original: str
    text: str
    """`original` without its tags."""
    network_text: str
    """`text` with a final mark that the network has learned."""
    tags: Sequence[markup.Tag] = ()
    final_mark: str = ""


class Line(NamedTuple):
    """A source line, split into block markup and sentences."""

    parts: list[str]
    """Text at even indices, block markup at odd ones."""
    blocks: list[list[Sentence]]
    """The sentences of each text in `parts`."""
    masked_elements: Mapping[str, str]

    @property
    def sentences(self) -> list[Sentence]:
        """The sentences of all blocks, in order."""
        return list(chain.from_iterable(self.blocks))


def translate_lines(
    search: Callable[[RaggedIds, float], Iterable[list[int]]],
    codecs: Mapping[str, TextCodec],
    lines: Sequence[str],
    source: str,
    target: str,
) -> Iterator[str]:
    """Start `search` on `lines` and return the network's unchecked translations, in order.

    `source` and `target` are keys of `codecs`. `search` takes the source ids and the expected
    length ratio. Iterating over the result blocks until the search has finished.
    """
    codec = LineCodec(codecs[source], codecs[target], target)
    split_lines = list(map(codec.split_line, lines))
    sentences = [sentence for line in split_lines for sentence in line.sentences]
    segment_lists = [codec.encode_text(sentence.network_text) for sentence in sentences]
    outputs = iter(search(codec.collect_inputs(segment_lists), codec.length_ratio))

    def decode_sentence(sentence: Sentence, segments: list[Segment]) -> str:
        ids = [next(outputs) if segment.has_words else segment.ids for segment in segments]
        return codec.insert_tags(sentence, codec.decode_sentence(sentence, segments, ids))

    translations = map(decode_sentence, sentences, segment_lists, strict=True)
    return (codec.join_line(line, translations) for line in split_lines)


@dataclass(frozen=True)
class LineCodec:
    """Converts between lines and segments, hiding from the network what it has not learned."""

    source_codec: TextCodec
    target_codec: TextCodec
    target: str

    @property
    def is_legacy(self) -> bool:
        """Whether the model has format 1 to 4, whose lines have no markup."""
        return self.source_codec.orthography.is_legacy or self.target_codec.orthography.is_legacy

    @property
    def length_ratio(self) -> float:
        """The expected number of output tokens per source token, at least 1."""
        return self.source_codec.estimate_length_ratio(self.target_codec)

    def split_line(self, line: str) -> Line:
        """Return the raw `line` as normalized sentences."""
        orthography = self.source_codec.orthography
        parts, elements = ([line], {}) if self.is_legacy else markup.split_blocks(line)
        blocks = [
            list(
                map(self._parse_sentence, orthography.split_sentences(orthography.normalize(text)))
            )
            for text in parts[::2]
        ]
        return Line(parts, blocks, elements)

    def encode_text(self, network_text: str) -> list[Segment]:
        """Return the encoder inputs for the `network_text` of a sentence."""
        return self.source_codec.encode_sentence(network_text, self.target) if network_text else []

    def collect_inputs(self, segment_lists: Sequence[Sequence[Segment]]) -> RaggedIds:
        """Return the ids of those segments of `segment_lists` that need the network."""
        segments = list(chain.from_iterable(segment_lists))
        copied_words = (
            word for segment in segments for text in segment.copied_tokens for word in text.split()
        )
        is_unsegmented = self.source_codec.orthography.is_unsegmented
        if unsegmented_word := next(filter(is_unsegmented, copied_words), None):
            log.warning(
                f"Text without spaces was copied untranslated, such as {unsegmented_word[:20]}. "
                "To translate it, segment it into words first."
            )
        return RaggedIds.from_lists([segment.ids for segment in segments if segment.has_words])

    def decode_sentence(
        self, sentence: Sentence, segments: Sequence[Segment], outputs: Sequence[list[int]]
    ) -> str:
        """Return the translation of `sentence`, without tags: `outputs` for its `segments`."""
        output = self.target_codec.decode_sentence(segments, outputs)
        if self.is_legacy:
            return output
        output = markup.enforce_placeholders(sentence.text, output, self.target_codec.orthography)
        if not sentence.final_mark:
            return output
        codecs = self.source_codec, self.target_codec
        return final_marks.restore_mark(output, sentence.final_mark, *codecs)

    def insert_tags(
        self, sentence: Sentence, output: str, matcher: WordMatcher | None = None
    ) -> str:
        """Return `output` with the tags of `sentence`. `matcher` compares their words."""
        if output == sentence.text:
            return sentence.original
        if not sentence.tags:
            return output
        orthographies = self.source_codec.orthography, self.target_codec.orthography
        return markup.insert_tags(sentence.tags, sentence.text, output, orthographies, matcher)

    def join_line(self, line: Line, translations: Iterator[str]) -> str:
        """Return `line` with each of its sentences replaced by the next of `translations`."""
        orthography, parts = self.target_codec.orthography, line.parts.copy()
        for index, sentences in enumerate(line.blocks):
            text = orthography.join_sentences(islice(translations, len(sentences)))
            translation = orthography.restore(text)
            if len(parts) > 1:
                translation = markup.replace_stripped_text(parts[2 * index], translation)
            parts[2 * index] = translation
        return markup.restore_elements("".join(parts), line.masked_elements)

    def _parse_sentence(self, sentence: str) -> Sentence:
        if self.is_legacy:
            return Sentence(sentence, sentence, sentence)
        text, tags = markup.remove_tags(sentence)
        network_text, mark = final_marks.replace_rare_mark(text, self.source_codec)
        return Sentence(sentence, text, network_text, tags, mark)
