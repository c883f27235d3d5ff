"""The public `Parser`: parse CoNLL-U or raw text, and evaluate against treebanks."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Self

import torch

from fewglot.config import FilePath
from fewglot.data.sentence import BLANK, HEAD, NO_HEAD, Sentence
from fewglot.errors import UserError
from fewglot.formats.decoding import Encodings
from fewglot.formats.text import get_display_name
from fewglot.parse import UNNAMED_LANGUAGE
from fewglot.parse.datasets import FilesByLanguage, check_readable, read_treebanks, to_file_list
from fewglot.parse.encoders.sources import EncoderSource
from fewglot.parse.model.examples import Example, encode_sentences
from fewglot.parse.model.network import ParserNetwork
from fewglot.parse.model.prediction import Predictor, set_confidence_attributes
from fewglot.parse.model.vocabulary import ROOT_LABEL, ParserVocabulary
from fewglot.parse.probe import run_language_probe
from fewglot.parse.reading import ParserInput, build_tokenized_sentences, read_treebank
from fewglot.parse.scores import (
    GoldComparison,
    ScoreReport,
    build_score_report,
    run_permutation_test,
    score_by_relation,
)
from fewglot.parse.settings import ParserSettings
from fewglot.parse.streams import iterate_sentence_windows, sort_by_confidence
from fewglot.runtime.device import Runtime
from fewglot.storage.directory import CONFIG_FILE, WEIGHTS_FILE, ModelDirectory
from fewglot.storage.metadata import Model


@dataclass(frozen=True)
class Parser(Model):
    """A trained dependency parser and UPOS tagger."""

    settings: ParserSettings = field(repr=False)
    encoder_source: EncoderSource = field(repr=False)
    predictor: Predictor = field(repr=False)

    @classmethod
    def from_directory(
        cls, directory: ModelDirectory, device: str = "auto", exact: bool = False
    ) -> Self:
        """Load the parser in `directory` onto `device`. `exact` disables int8 and bfloat16."""
        metadata = directory.read_metadata()
        settings = directory.read_json(CONFIG_FILE, ParserSettings)
        vocabulary = ParserVocabulary.from_directory(directory)
        weights, _ = directory.read_arrays(WEIGHTS_FILE)
        # Reduced precision depends on this machine's hardware, not on that of the training run.
        use_float32 = exact or settings.training.precision == "float32"
        runtime = Runtime.from_options(device, "float32" if use_float32 else "auto")
        source = EncoderSource.from_directory(vocabulary.encoder, directory)
        source = source.attach_profiles(vocabulary.build_tokenizer().get_profile)
        encoder = source.load_encoder(settings.encoder, runtime, int8=not use_float32)
        with directory.guard_reading(WEIGHTS_FILE):
            network = ParserNetwork(settings.network, encoder, vocabulary)
            network.load_state_dict({key: torch.tensor(array) for key, array in weights.items()})
        network = network.to(runtime.device).eval().requires_grad_(False)
        return cls(metadata, settings, source, Predictor(encoder, network, vocabulary, runtime))

    @property
    def supported_languages(self) -> list[str] | None:
        """The languages of the aligned vectors, or None if the encoder accepts any language."""
        content = self.encoder_source.content
        return None if isinstance(content, PathLike) else list(content)

    def parse(
        self,
        text: str | Iterable[Sequence[str]],
        language: str | None = None,
        *,
        keep_heads: bool = False,
        confidence: bool = False,
        least_certain_first: bool = False,
    ) -> list[Sentence]:
        """Return the parsed sentences of `text`: raw text, CoNLL-U, or lists of words.

        `language` selects the orthography profile, clitics and aligned vectors. `keep_heads`
        retains existing annotation, `confidence` writes ArcConfidence to MISC, and
        `least_certain_first` sorts by ascending confidence.
        """
        sentences = self._read_text(text, language, mark_paragraphs=not least_certain_first)
        parsed = self._stream_sentences(sentences, language, "the text", keep_heads, confidence)
        return list(sort_by_confidence(parsed) if least_certain_first else parsed)

    def parse_each(
        self,
        texts: Iterable[str],
        language: str | None = None,
        *,
        keep_heads: bool = False,
        confidence: bool = False,
    ) -> list[list[Sentence]]:
        """Return the result of `parse` for each of several short `texts`, batched together."""
        windows = [list(self._read_text(text, language, mark_paragraphs=True)) for text in texts]
        return self._parse_windows(
            [(window, "the text") for window in windows], language, keep_heads, confidence
        )

    def stream(
        self,
        file: FilePath | None,
        language: str | None = None,
        *,
        keep_heads: bool = False,
        confidence: bool = False,
        least_certain_first: bool = False,
        skip: Sequence[FilePath] = (),
        encoding: Encodings = "utf-8",
    ) -> Iterator[Sentence]:
        """Yield the parsed sentences of `file` (None is standard input), in bounded memory.

        `file` is `FILE` or `FILE#NAME` in any supported format, or a Paratext directory.
        Sentences whose text is in one of the CoNLL-U files `skip` are omitted. The other options
        are those of `parse`.
        """
        skipped_texts = {
            sentence.text_without_spaces
            for path in to_file_list(skip)
            for sentence in read_treebank(path, encoding)
        }
        # Paragraph boundaries are false once sentences are reordered or omitted.
        mark_paragraphs = not (least_certain_first or skipped_texts)
        sentences = ParserInput.from_file(file, encoding, language).read_sentences(
            self.predictor.vocabulary.build_tokenizer(), language, mark_paragraphs=mark_paragraphs
        )
        sentences = (
            sentence
            for sentence in sentences
            if not skipped_texts or sentence.text_without_spaces not in skipped_texts
        )
        parsed = self._stream_sentences(
            sentences, language, get_display_name(file), keep_heads, confidence
        )
        return sort_by_confidence(parsed) if least_certain_first else parsed

    def evaluate(
        self,
        treebanks: FilesByLanguage | FilePath,
        *,
        by_relation: bool = False,
        against: Parser | None = None,
        language_test: bool = False,
        encoding: Encodings = "utf-8",
    ) -> ScoreReport:
        """Return UAS and LAS on `treebanks`, per language and macro-averaged.

        A language's files are pooled. `by_relation` adds scores per relation, `against` a
        permutation test against another parser, and `language_test` a language probe's accuracy.
        """
        files = treebanks if isinstance(treebanks, Mapping) else {UNNAMED_LANGUAGE: treebanks}
        gold = read_treebanks(files, encoding)
        if not gold:
            raise UserError(
                "Give CoNLL-U files with trees, such as: de=test.conllu",
                code="missing_treebank",
                parameter="treebanks",
            )
        extras = {}
        if language_test:
            examples = [
                self._validate_and_encode(trees, name, name) for name, trees in gold.items()
            ]
            extras["language_test"] = run_language_probe(self.predictor, examples)
        comparisons = self.compare_with_gold(gold)
        if by_relation:
            extras["relations"] = score_by_relation(list(comparisons.values()))
        if against:
            extras["against"] = run_permutation_test(comparisons, against.compare_with_gold(gold))
        return build_score_report(comparisons) | extras

    def compare_with_gold(
        self, gold: Mapping[str, Sequence[Sentence]]
    ) -> dict[str, GoldComparison]:
        """Parse each language's `gold` sentences, and return the comparison with their trees."""
        has_tagger = self.predictor.network.tagger is not None
        return {
            language: GoldComparison(
                trees, list(self._stream_sentences(trees, language, language)), has_tagger
            )
            for language, trees in gold.items()
        }

    def _read_text(
        self, text: str | Iterable[Sequence[str]], language: str | None, *, mark_paragraphs: bool
    ) -> Iterator[Sentence]:
        if isinstance(text, PathLike):
            raise UserError(
                f"parse takes the text itself. For the file {text}, use stream.",
                code="path_instead_of_text",
                parameter="text",
            )
        if not isinstance(text, str):
            return build_tokenized_sentences(text)
        lines = io.StringIO(text.removeprefix("\ufeff"), newline=None)
        return ParserInput.from_lines(lines, "the text").read_sentences(
            self.predictor.vocabulary.build_tokenizer(), language, mark_paragraphs=mark_paragraphs
        )

    def _stream_sentences(
        self,
        sentences: Iterable[Sentence],
        language: str | None,
        name: str,
        keep_heads: bool = False,
        confidence: bool = False,
    ) -> Iterator[Sentence]:
        for window_index, window in enumerate(iterate_sentence_windows(sentences)):
            first = next((sentence for sentence in window if len(sentence)), None)
            location = (
                f"{name}, from line {first.line_number} on"
                if window_index and first and first.line_number
                else name
            )
            yield from self._parse_windows([(window, location)], language, keep_heads, confidence)[
                0
            ]

    def _parse_windows(
        self,
        windows: Sequence[tuple[list[Sentence], str]],
        language: str | None,
        keep_heads: bool,
        confidence: bool,
    ) -> list[list[Sentence]]:
        """Validate each of `windows` (sentences, name for messages) separately, then parse all."""
        sentences, examples = [], []
        for window, name in windows:
            nonempty = [
                _attach_root(sentence, name) if keep_heads else sentence
                for sentence in window
                if len(sentence)
            ]
            sentences += nonempty
            examples += self._validate_and_encode(nonempty, language, name)
        parsed = iter(self.predictor.parse_sentences(sentences, examples, keep_heads))
        return [
            [
                set_confidence_attributes(next(parsed), confidence) if len(sentence) else sentence
                for sentence in window
            ]
            for window, _ in windows
        ]

    def _validate_and_encode(
        self, sentences: Sequence[Sentence], language: str | None, name: str
    ) -> list[Example]:
        tags = self.predictor.vocabulary.tags if self.settings.network.gold_tags else None
        vocabulary = self.predictor.vocabulary
        check_readable(
            sentences, language, name, self.predictor.encoder, vocabulary.build_tokenizer(), tags
        )
        return encode_sentences(sentences, language, vocabulary)


def _attach_root(sentence: Sentence, name: str) -> Sentence:
    """Return `sentence` with head 0 for a word that is labeled `root` and has no head."""
    pairs = zip(sentence.heads, sentence.labels, strict=True)
    heads = [0 if (head, label) == (NO_HEAD, ROOT_LABEL) else head for head, label in pairs]
    if (root_count := heads.count(0)) > 1:
        raise UserError(
            f"the sentence has {root_count} roots, so no tree keeps its heads. Set all of them but "
            "one to _.",
            code="multiple_roots",
            path=name,
            line=sentence.line_number,
        )
    return sentence.replace_columns({HEAD: [BLANK if head < 0 else str(head) for head in heads]})
