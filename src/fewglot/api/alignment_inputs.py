"""The job of `align`: reads text, sentence pairs, word lists and a review, and combines them."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fewglot.api.alignment_job import AlignmentJob, select_method
from fewglot.api.lifecycle import Run, RunOptions
from fewglot.api.review import (
    Review,
    collect_decisions,
    describe_decisions,
    find_finished_alignment,
)
from fewglot.data.bitext import Bitext, merge_in_order, summarize_bitexts
from fewglot.dictionary.alignment import Alignment
from fewglot.dictionary.checks import combine_verdicts
from fewglot.dictionary.cooccurrence.pipeline import align_corpora
from fewglot.dictionary.decisions import merge_decisions
from fewglot.dictionary.lexicon import Lexicon
from fewglot.dictionary.mapping.skipgram import select_usable_words
from fewglot.dictionary.parallel.corpus import ParallelCorpus, check_connected
from fewglot.dictionary.parallel.pipeline import build_lexicon, build_vectors, select_seed_pairs
from fewglot.dictionary.parallel.vectors import DEFAULT_DIMENSIONS
from fewglot.dictionary.result import AlignmentResult
from fewglot.dictionary.review import keep_confident_entries
from fewglot.dictionary.seed_words import (
    index_seed_pairs,
    read_seed_words,
    select_unindexed_pairs,
)
from fewglot.dictionary.settings import MAX_CORPUS_WORDS, MAX_VECTOR_WORDS, AlignSettings
from fewglot.errors import UserError, format_option
from fewglot.formats.inputs import read_inputs
from fewglot.formats.iterables import TextInput
from fewglot.formats.parallel import ParallelFiles, read_bitexts, read_texts_and_pairs
from fewglot.formats.word_lists import WordList
from fewglot.storage.directory import CONFIG_FILE, REVIEW_FILE, SEED_ENTRIES_FILE, ModelDirectory
from fewglot.storage.metadata import ModelMetadata
from fewglot.verdict import Verdict

log = logging.getLogger(__name__)

_INPUT_KEYS = "digest", "pairs_crc", "seeds_crc"
_ACCEPTED_KEY = "trained_acceptances"
_PAIR_SETTINGS = {"method", "max_words", "dimensions", "orthography"}


class AlignmentFiles(NamedTuple):
    """The inputs of `align`, as its parameters describe them."""

    texts: Mapping[str, TextInput]
    pairs: ParallelFiles
    seed_words: Mapping[str, WordList]
    review: Review | None


class FileAlignmentJob(AlignmentJob):
    """Aligns `files`. With `needs_same_inputs`, it replaces only a model of those files."""

    def __init__(
        self,
        requested: AlignSettings,
        files: AlignmentFiles,
        overrides: Mapping[str, Any],
        needs_same_inputs: bool,
    ) -> None:
        super().__init__(requested, {}, {})
        self._files, self._overrides = files, overrides
        self._needs_same_inputs = needs_same_inputs
        self._parallel: ParallelCorpus | None = None
        self._pair_summaries: dict[str, dict[str, int | str]] = {}
        self._lexicon, self._pair_verdict = Lexicon(), Verdict()

    def read_inputs(self, run: Run) -> None:
        encoding, resolver = run.options.encoding, run.create_resolver(self.settings)
        texts, pairs, word_lists, review = self._files
        max_vectors = self.settings.max_words or MAX_VECTOR_WORDS
        if not pairs:
            self.inputs = read_inputs(texts, encoding, max_vectors, resolver)
        elif texts:
            self.inputs, bitexts = read_texts_and_pairs(
                texts, pairs, encoding, max_vectors, resolver
            )
            self._encode_pairs(bitexts)
        else:
            self._read_pairs_alone(run)
        if texts:
            self.settings = select_method(self.settings, self.inputs, texts)
        self._vocabularies = {
            name: select_usable_words(data, self.settings) if texts else data.vocabulary
            for name, data in self.inputs.items()
        }
        self._seeds = read_seed_words(word_lists, self._vocabularies, encoding)
        self.seed_pairs = index_seed_pairs(self._seeds, self._vocabularies)
        self._seed_entries = (
            self._seeds if pairs else select_unindexed_pairs(self._seeds, self._vocabularies)
        )
        self._profiles = {name: resolver.profiles[name] for name in self.inputs}
        self._decisions = collect_decisions(review, run, self._profiles)
        self._accepted = [decision for decision in self._decisions if decision.action == "accept"]
        self._warn_of_unused_options(run.options)

    def build_metadata(self, run: Run) -> ModelMetadata:
        metadata = super().build_metadata(run)
        for language, summary in self._pair_summaries.items():
            metadata.data[language] |= summary
        describe_decisions(metadata, "seed_entries", self._seed_entries)
        describe_decisions(metadata, "decisions", self._decisions)
        describe_decisions(metadata, _ACCEPTED_KEY, self._accepted)
        changes = {} if self._files.texts else {"chosen_by": "likelihood of the sentence pairs"}
        return metadata.model_copy(update=changes)

    def build_trainer(self, run: Run) -> None:
        previous = self._find_model_of_same_inputs(run)
        if self._parallel:
            self._lexicon, self._pair_verdict = build_lexicon(
                self._parallel, self._seeds, self._decisions
            )
        if self._parallel and not self._files.texts:
            sizes = self.settings.max_words or MAX_CORPUS_WORDS, self.settings.dimensions
            vectors = build_vectors(self._parallel, self._lexicon, list(self.inputs), *sizes)
            self._result = AlignmentResult(vectors, {})
            return
        self._parallel = None
        base, base_seed_count = self._compute_unreviewed_result(run, previous)
        known_pairs = merge_decisions(self._seeds + self._decisions, self._profiles)
        self.seed_pairs = index_seed_pairs(known_pairs, self._vocabularies)
        for language, pairs in select_seed_pairs(self._lexicon, self._vocabularies).items():
            all_pairs = np.hstack([pairs, self.seed_pairs.get(language, pairs)])
            self.seed_pairs[language] = np.unique(all_pairs, axis=1)
        self._check_seed_counts()
        super().build_trainer(run)
        if base and self._result:
            seeded = self._result.remove_private_words(self.inputs)
            new_seed_count = len(self._accepted) - base_seed_count
            self._result = keep_confident_entries(base, seeded, self._accepted, new_seed_count)

    def train_model(self, run: Run) -> Verdict:
        verdict = super().train_model(run)
        if self._files.pairs:
            self._lexicon.save_to_directory(run.directory, self.inputs)
        for file, pairs in (SEED_ENTRIES_FILE, self._seed_entries), (REVIEW_FILE, self._decisions):
            if pairs:
                run.directory.write_json(file, pairs)
        anchor = next(iter(self.inputs))
        paired_languages = [target for source, target in self._lexicon.tables if source == anchor]
        return combine_verdicts(self._pair_verdict, verdict, paired_languages)

    def _read_pairs_alone(self, run: Run) -> None:
        bitexts = read_bitexts(self._files.pairs, run.options.encoding, "pairs", run.resolver)
        languages = list(dict.fromkeys(name for bitext in bitexts for name in bitext.languages))
        run.resolver.check_languages(languages)
        check_connected([bitext.languages for bitext in bitexts])
        corpora = self._encode_pairs(merge_in_order(bitexts, languages)).corpora
        for bitext in bitexts:
            bitext.check_languages({name: corpus.vocabulary for name, corpus in corpora.items()})
        self.inputs = {language: corpora[language] for language in languages}
        if "dimensions" not in self.settings.model_fields_set:
            self.settings = self.settings.model_copy(update={"dimensions": DEFAULT_DIMENSIONS})

    def _encode_pairs(self, bitexts: Sequence[Bitext]) -> ParallelCorpus:
        self._parallel = ParallelCorpus.from_bitexts(bitexts)
        self._pair_summaries = {
            name: summarize_bitexts(bitexts, name, "pairs") for name in self._parallel.corpora
        }
        return self._parallel

    def _find_model_of_same_inputs(self, run: Run) -> ModelDirectory | None:
        """Return the output directory if its alignment has this run's inputs and settings."""

        def summarize_inputs(metadata: ModelMetadata) -> list[object]:
            checksums = (data.get(key) for data in metadata.data.values() for key in _INPUT_KEYS)
            return [metadata.languages, metadata.seed, *checksums]

        directory = find_finished_alignment(run.options.output)
        if (
            directory
            and self._files.review is not None
            and summarize_inputs(directory.read_metadata()) == summarize_inputs(run.metadata)
            and directory.read_json(CONFIG_FILE, AlignSettings) == self.settings
        ):
            return directory
        if self._needs_same_inputs:
            raise UserError(
                f"{run.options.output} holds an alignment of other inputs or settings. Repeat its "
                f"command with {format_option('review')} added, give the review without any text, "
                f"or replace the model with {format_option('overwrite', True)}.",
                code="output_not_empty",
                parameter="output",
            )
        return None

    def _compute_unreviewed_result(
        self, run: Run, previous: ModelDirectory | None
    ) -> tuple[AlignmentResult | None, int]:
        """Return the entries that the reviewer saw, and how many accepted pairs had seeded them.

        They are None if the result is stable without them.
        """
        if (
            self.settings.method != "cooccurrence"
            or not run.directory.process_group.is_main_process
        ):
            return None, 0
        if previous:
            model = Alignment.from_directory(previous)
            return model.result, int(model.metadata.data[model.languages[0]].get(_ACCEPTED_KEY, 0))
        if self._files.pairs or not self._accepted:  # the many seeds of pairs determine the result
            return None, 0
        log.info("Aligning without the review first, to keep the confident entries")
        result = align_corpora(self._corpora, self.seed_pairs, self.settings, run.options.seed)
        return result.remove_private_words(self.inputs), 0

    def _check_seed_counts(self) -> None:
        """Drop the seed pairs that a mapping method cannot split between two restarts."""
        if self.settings.method != "cooccurrence":
            self.seed_pairs = {
                name: pairs for name, pairs in self.seed_pairs.items() if len(set(pairs[0])) > 1
            }
        missing = [name for name in list(self.inputs)[1:] if name not in self.seed_pairs]
        if missing and self.settings.method == "procrustes":
            raise UserError(
                "The procrustes method needs known translations of at least 2 words that have "
                f"vectors. Add {format_option('seed_words', {missing[0]: 'FILE'})}.",
                code="missing_seed_words",
                parameter="seed_words",
            )

    def _warn_of_unused_options(self, options: RunOptions) -> None:
        embeds_text = self._files.texts and self._corpora and self.settings.method != "cooccurrence"
        is_unused = {
            "minutes": options.budget.minutes and not embeds_text,
            "steps": options.budget.steps,
            "device": options.device not in ("auto", "cpu"),
        }
        names = [format_option(name) for name in is_unused if is_unused[name]]
        if names and not self.needs_checkpoint:
            log.warning(
                f"This method runs to completion on the CPU. It ignores {' and '.join(names)}."
            )
        keys = [key for key in self._overrides if key.split(".")[0] not in _PAIR_SETTINGS]
        if keys := self.settings.find_unused_keys(self._overrides) if self._files.texts else keys:
            log.warning(f"This method has no use for the settings {', '.join(keys)}.")
