"""The public `Translator`: translation, evaluation and export of a trained model."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise, permutations, starmap
from pathlib import Path
from typing import Self, overload

from fewglot.config import FilePath
from fewglot.data.batches import iterate_chunks
from fewglot.data.language_detection import detect_unexpected_language
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.formats.iterables import TextInput, get_input_name, validate_lines
from fewglot.formats.text import split_lines
from fewglot.storage.directory import CONFIG_FILE, VOCABULARIES_FILE, WEIGHTS_FILE, ModelDirectory
from fewglot.storage.metadata import Model
from fewglot.translate import DEFAULT_BEAM_SIZE, MAX_BEAM_SIZE, EngineName
from fewglot.translate.codecs.base import TextCodec
from fewglot.translate.codecs.redaction import redact_codecs
from fewglot.translate.codecs.saved import read_codecs
from fewglot.translate.drafts.direction import DirectionModel
from fewglot.translate.drafts.drafter import Drafter
from fewglot.translate.drafts.lexicon import Lexicon, read_lexicons
from fewglot.translate.drafts.reporting import describe_line_by_number, report_flags
from fewglot.translate.drafts.result import Draft
from fewglot.translate.drafts.routes import stream_route
from fewglot.translate.drafts.terms import TermList
from fewglot.translate.engines.base import Engine, Searcher, SearchRequest
from fewglot.translate.engines.factory import select_engine
from fewglot.translate.engines.lines import LineCodec
from fewglot.translate.model.saved import SavedNetwork
from fewglot.translate.phrases.model import PhraseModels, read_phrase_models
from fewglot.translate.settings import TranslatorSettings
lazy from fewglot.formats.parallel import open_parallel_lines
lazy from fewglot.formats.rewriting.translation import FileTranslation
lazy from fewglot.formats.word_lists import WordList
lazy from fewglot.translate.documents import draft_file
lazy from fewglot.translate.engines.export import export_models
lazy from fewglot.translate.phrases.engine import PhraseEngine
lazy from fewglot.translate.scores import (
    TranslationScores,
    compute_moses_bleu,
    compute_translation_scores,
)

log = logging.getLogger(__name__)

_CHUNK_CHARACTERS = 100_000
_FIRST_CORRECTED_FORMAT = 6

type Terms = WordList | TermList | None


@dataclass(frozen=True)
class Translator(Model):
    """A trained translation model, as returned by `fewglot.load` and by training."""

    settings: TranslatorSettings = field(repr=False)
    codecs: dict[str, TextCodec] = field(repr=False)
    shared_network: SavedNetwork = field(repr=False)
    fine_tuned_networks: dict[tuple[str, str], SavedNetwork] = field(repr=False)
    """By (source, target), the networks that replace `shared_network` for one direction."""
    engines: dict[SavedNetwork, Engine] = field(repr=False)
    lexicons: dict[tuple[str, str], Lexicon] = field(default_factory=dict, repr=False)
    """By (source, target). Empty unless trained on pairs, in format 6 or later."""
    phrase_models: PhraseModels = field(default_factory=dict, repr=False)
    """By (source, target), the phrase-based models that translate instead of a network."""

    @classmethod
    def from_directory(
        cls, directory: ModelDirectory, device: str = "auto", engine: EngineName = "auto"
    ) -> Self:
        """Load the translator in `directory` to run with `engine` on `device`.

        An `engine` other than "auto" runs the network, also where a phrase-based model is better.
        """
        metadata = directory.read_metadata()
        settings = directory.read_json(CONFIG_FILE, TranslatorSettings)
        build_engine = select_engine(engine, settings.network, device)
        saved_codecs = read_codecs(directory)
        with directory.guard_reading(VOCABULARIES_FILE):
            codecs: dict[str, TextCodec] = {name: saved_codecs[name] for name in metadata.languages}
        engines = {}
        for file_name in [*metadata.list_previous_weight_files(), WEIGHTS_FILE]:
            network = SavedNetwork.from_directory(directory, file_name, settings.network, codecs)
            with directory.guard_reading(file_name):
                engines[network] = build_engine(network)
        shared_network, *other_networks = engines
        fine_tuned_networks = dict(zip(metadata.fine_tuned, other_networks, strict=True))
        networks = shared_network, fine_tuned_networks
        uses_phrases = settings.phrases != "never" and engine == "auto"
        phrase_models = read_phrase_models(directory) if uses_phrases else {}
        lexicons = read_lexicons(directory)
        return cls(metadata, settings, codecs, *networks, engines, lexicons, phrase_models)

    @overload
    def translate(  # type: ignore[overload-overlap]
        self,
        text: str,
        source: str,
        target: str,
        *,
        beam: int = ...,
        shortlist: bool = ...,
        terms: Terms = ...,
    ) -> str: ...
    @overload
    def translate(
        self,
        text: Iterable[str],
        source: str,
        target: str,
        *,
        beam: int = ...,
        shortlist: bool = ...,
        terms: Terms = ...,
    ) -> list[str]: ...
    def translate(
        self,
        text: str | Iterable[str],
        source: str,
        target: str,
        *,
        beam: int = DEFAULT_BEAM_SIZE,
        shortlist: bool = False,
        terms: Terms = None,
    ) -> str | list[str]:
        """Translate `text` from the language `source` into `target`.

        A string returns a string with as many lines; an iterable of lines returns a list. `beam` is
        the beam size, and `shortlist` restricts the output vocabulary for speed. The output follows
        `terms`: what `read_terms` takes or returns.
        """
        lines = split_lines(text) if isinstance(text, str) else text
        outputs = self.stream(lines, source, target, beam=beam, shortlist=shortlist, terms=terms)
        return "\n".join(outputs) if isinstance(text, str) else list(outputs)

    def stream(
        self,
        lines: Iterable[str],
        source: str,
        target: str,
        *,
        beam: int = DEFAULT_BEAM_SIZE,
        shortlist: bool = False,
        terms: Terms = None,
        describe_line: Callable[[int], str] | None = None,
    ) -> Iterator[str]:
        """Yield one translation for each of `lines`, holding only two chunks of them in memory.

        Warnings name each line that has lost a negation, number, name or other word, or has an
        unknown one. `describe_line` returns the name for an index from 0; the default is its line
        number. The other parameters are those of `translate`.
        """
        drafts = self.stream_drafts(
            lines, source, target, beam=beam, shortlist=shortlist, terms=terms, confidence=False
        )
        return report_flags(drafts, describe_line or describe_line_by_number)

    def stream_drafts(
        self,
        lines: Iterable[str],
        source: str,
        target: str,
        *,
        beam: int = DEFAULT_BEAM_SIZE,
        shortlist: bool = False,
        terms: Terms = None,
        confidence: bool = True,
    ) -> Iterator[Draft]:
        """Yield a `Draft` for each of `lines`: the text of `stream`, with flags for its warnings.

        `confidence` adds the confidence and the doubtful words, which takes longer. The other
        parameters are those of `translate`. Logs one warning if `lines` are clearly in one of the
        model's languages other than `source`.
        """
        route = self.metadata.find_pivot_route(source, target)
        if not 1 <= beam <= MAX_BEAM_SIZE:
            raise UserError(
                f"{format_option('beam', beam)}: give a number from 1 to {MAX_BEAM_SIZE}.",
                code="invalid_beam_size",
                parameter="beam",
            )
        term_list = None if terms is None else self.read_terms(terms, source, target)
        drafters = []
        for model in starmap(self.get_direction_model, pairwise(route)):
            drafters.append(
                Drafter(model, SearchRequest(model.indices, beam, shortlist), term_list)
            )
            term_list = term_list and term_list.map_renderings_to_themselves()
        chunks = iterate_chunks(validate_lines(lines), _CHUNK_CHARACTERS)
        checked_chunks = self._warn_of_unexpected_language(chunks, source)
        return stream_route(drafters, checked_chunks, confidence=confidence)

    def translate_file(
        self,
        file: FilePath | None,
        source: str,
        target: str,
        output: FilePath,
        *,
        beam: int = DEFAULT_BEAM_SIZE,
        shortlist: bool = False,
        terms: Terms = None,
        confidence: bool = False,
        encoding: Encodings = "utf-8",
    ) -> FileTranslation:
        """Write the translation of `file`, or of standard input for None, to `output`.

        USFM, a Paratext project, TMX and tables keep their format; a `.txt` output is plain lines.
        If `output` exists, only what it lacks is drafted. `FILE#SOURCE,TARGET` names two columns.
        `confidence` also writes each draft's confidence and flags. `encoding` is that of `file`
        and `terms`, and the other parameters are those of `translate`. Return the counts.
        """
        stream_drafts = partial(
            self.stream_drafts,
            source=source,
            target=target,
            beam=beam,
            shortlist=shortlist,
            terms=None
            if terms is None
            else self.read_terms(terms, source, target, encoding=encoding),
            confidence=confidence,
        )
        use_tags = not any(codec.orthography.is_legacy for codec in self.codecs.values())
        return draft_file(
            stream_drafts,
            file,
            output,
            (source, target),
            has_confidence=confidence,
            use_tags=use_tags,
            encoding=encoding,
        )

    def read_terms(
        self, terms: WordList | TermList, source: str, target: str, *, encoding: Encodings = "utf-8"
    ) -> TermList:
        """Return `terms` for translating from the language `source` into `target`.

        `terms` is a word-list file in `encoding`, a mapping from a word or phrase to one or more
        renderings, or (term, rendering) pairs. The first rendering is preferred.
        """
        self.metadata.check_direction(source, target)
        if isinstance(terms, TermList):
            return terms
        columns = [(language, self.codecs[language].vocabulary) for language in (source, target)]
        return TermList.from_word_list(terms, columns, encoding)

    def evaluate(
        self,
        source: tuple[str, TextInput],
        reference: tuple[str, TextInput],
        *,
        beam: int = DEFAULT_BEAM_SIZE,
        shortlist: bool = False,
        moses: bool = False,
        encoding: Encodings = "utf-8",
    ) -> dict[str, float | int | str]:
        """Return BLEU, chrF and chrF++ for the translation of `source` against `reference`.

        Each is (language, text): a file in `encoding`, or an iterable of lines. `moses` adds
        lower-cased, Moses-tokenized BLEU. `beam` and `shortlist` are those of `translate`.
        """
        source_language, target_language = source[0], reference[0]
        self.metadata.check_direction(source_language, target_language)
        lines, references = zip(
            *open_parallel_lines(dict([source, reference]), encoding), strict=True
        )
        for (language, file), file_lines in (source, lines), (reference, references):
            if detected := self._detect_unexpected_language(file_lines, language):
                raise UserError(
                    f"the file is given as '{language}', but its text is in '{detected}'. "
                    "Check which file goes with which language.",
                    code="wrong_language",
                    path=get_input_name(file, language),
                )
        outputs = self.translate_for_scoring(
            lines, source_language, target_language, beam=beam, shortlist=shortlist
        )
        normalize = self.codecs[target_language].orthography.normalize
        references = tuple(map(normalize, references))
        scores: TranslationScores = {"from": source_language, "to": target_language}
        scores |= compute_translation_scores(outputs, references, with_word_ngrams=True)
        if moses:
            scores["moses_bleu"] = compute_moses_bleu(outputs, references, target_language)
        return scores

    def translate_for_scoring(
        self,
        lines: Iterable[str],
        source: str,
        target: str,
        *,
        beam: int = DEFAULT_BEAM_SIZE,
        shortlist: bool = False,
    ) -> list[str]:
        """Return what `translate` does, normalized as references are, and without its warnings."""
        drafts = self.stream_drafts(
            lines, source, target, beam=beam, shortlist=shortlist, confidence=False
        )
        return [self.codecs[target].orthography.normalize(draft.text) for draft in drafts]

    def export(self, output: FilePath, *, overwrite: bool = False) -> list[Path]:
        """Write a verified CTranslate2 model per target language below `output`.

        Return the model directories. `overwrite` allows replacing an earlier export.
        """
        directions = self.metadata.directions or list(permutations(self.languages, 2))
        networks = {direction: self.get_saved_network(*direction) for direction in directions}
        if self.phrase_models:
            names = ", ".join(map(" to ".join, self.phrase_models))
            log.warning(
                f"The export holds the network, but a phrase-based model translates better from "
                f"{names}, and CTranslate2 cannot run one. For the best network, train with "
                f"{format_option('settings', {'phrases': 'never'})}."
            )
        return export_models(networks, redact_codecs(self.codecs), Path(output), overwrite)

    def get_saved_network(self, source: str, target: str) -> SavedNetwork:
        """Return the network that translates from the language `source` into `target`."""
        return self.fine_tuned_networks.get((source, target), self.shared_network)

    def get_direction_model(self, source: str, target: str) -> DirectionModel:
        """Return what translates directly from the language `source` into `target`."""
        if (source, target) not in self._direction_models:
            engine, network_engine = self._select_engines(source, target)
            reverse_engine, reverse_network_engine = self._select_engines(target, source)
            directions, lexicon = self.metadata.directions, self.lexicons.get((source, target))
            is_reversible = directions is None or (target, source) in directions
            is_current = self.metadata.format_version >= _FIRST_CORRECTED_FORMAT
            phrase_model = self.phrase_models.get((source, target))
            has_reverse_scores = is_reversible and network_engine is not None
            self._direction_models[source, target] = DirectionModel(
                indices=(self.languages.index(source), self.languages.index(target)),
                codec=LineCodec(self.codecs[source], self.codecs[target], target),
                network=self.get_saved_network(source, target),
                engine=engine,
                reverse_engine=reverse_engine if is_reversible else None,
                network_engine=network_engine,
                reverse_network_engine=reverse_network_engine if has_reverse_scores else None,
                lexicon=lexicon,
                reverse_lexicon=self.lexicons.get((target, source)),
                is_corrected=is_current or lexicon is not None,
                language_model=phrase_model.language_model if phrase_model else None,
            )
        return self._direction_models[source, target]

    def _select_engines(self, source: str, target: str) -> tuple[Searcher, Engine | None]:
        """Return a direction's search, and the same engine again if it is the network's."""
        if phrase_model := self.phrase_models.get((source, target)):
            return PhraseEngine(phrase_model), None
        engine = self.engines[self.get_saved_network(source, target)]
        return engine, engine

    @cached_property
    def _direction_models(self) -> dict[tuple[str, str], DirectionModel]:
        return {}

    def _detect_unexpected_language(self, lines: Sequence[str], expected: str) -> str | None:
        vocabularies = {name: codec.vocabulary for name, codec in self.codecs.items()}
        return detect_unexpected_language(lines, expected, vocabularies)

    def _warn_of_unexpected_language(
        self, chunks: Iterable[list[str]], source: str
    ) -> Iterator[list[str]]:
        """Yield `chunks` of lines unchanged."""
        detected = None
        for chunk in chunks:
            if not detected and (detected := self._detect_unexpected_language(chunk, source)):
                log.warning(
                    f"The text seems to be in '{detected}', but the source language is given as "
                    f"'{source}', so its translation will be meaningless. "
                    f"Check {format_option('source')} and {format_option('target')}."
                )
            yield chunk
