"""The job that aligns raw text or vectors, which `align` and `train_translator` share."""

import logging
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from fewglot.api.lifecycle import Job, Run
from fewglot.api.metadata import describe_inputs
from fewglot.api.reports import write_alignment_report
from fewglot.data.arrays import IntArray
from fewglot.data.corpus import Corpus
from fewglot.data.vectors import WordVectors
from fewglot.dictionary.cooccurrence.pipeline import align_corpora
from fewglot.dictionary.mapping.pipeline import align_vectors
from fewglot.dictionary.mapping.skipgram import embed_inputs, select_usable_words
from fewglot.dictionary.result import AlignmentResult
from fewglot.dictionary.settings import (
    MAX_CORPUS_WORDS,
    MAX_VECTOR_WORDS,
    AlignSettings,
)
from fewglot.errors import UserError, format_option
from fewglot.formats.inputs import LanguageInput
from fewglot.formats.iterables import TextInput, get_input_name
from fewglot.storage.directory import VECTORS_CHECKPOINT_FILE, ModelDirectory
from fewglot.storage.metadata import ModelMetadata
from fewglot.verdict import Verdict
lazy from fewglot.dictionary.mapping import muse

log = logging.getLogger(__name__)

# Fractions of `minutes`: for embedding raw text, and for everything before the refinement.
_EMBEDDING_FRACTION, _TRAINING_FRACTION = 0.5, 0.8


def select_method(
    requested: AlignSettings, inputs: Mapping[str, LanguageInput], files: Mapping[str, TextInput]
) -> AlignSettings:
    """Return `requested` with its method and `max_words` resolved for `inputs`, read from `files`.

    The default is the co-occurrence method if all inputs are raw text.
    """
    vector_files = [
        get_input_name(files[name], name)
        for name in inputs
        if isinstance(inputs[name], WordVectors)
    ]
    if vector_files and requested.method == "cooccurrence":
        raise UserError(
            f"{vector_files[0]} holds vectors, and the cooccurrence method needs raw text. "
            f"Give the text, or omit {format_option('method')}.",
            code="expected_raw_text",
            parameter="method",
        )
    uses_counts = not vector_files and requested.method in ("auto", "cooccurrence")
    method = "cooccurrence" if uses_counts else requested.method
    log.info(f"Method: {method.replace('auto', 'self-learning, also from identical words')}")
    max_words = requested.max_words or (MAX_CORPUS_WORDS if uses_counts else MAX_VECTOR_WORDS)
    return requested.model_copy(update={"method": method, "max_words": max_words})


@dataclass
class AlignmentJob(Job):
    """Aligns inputs that are already read, with settings that `select_method` has resolved."""

    settings: AlignSettings
    inputs: Mapping[str, LanguageInput]
    seed_pairs: Mapping[str, IntArray]
    """By language, (2, pairs): rows in the anchor's vocabulary and in the language's."""

    def __post_init__(self) -> None:
        self.kind = "alignment"
        self.needs_checkpoint = self.settings.method == "adversarial"

    def read_inputs(self, run: Run) -> None:
        """Register the profiles of the inputs, which the constructor takes."""
        run.resolver.profiles |= {
            language: content.vocabulary.orthography for language, content in self.inputs.items()
        }

    def resolve_settings(self, run: Run) -> AlignSettings:
        return self.settings

    def build_metadata(self, run: Run) -> ModelMetadata:
        selection_metric = "similarity of the matched words"
        metadata = describe_inputs("alignment", self.inputs, run.options.seed, selection_metric)
        for language, pairs in self.seed_pairs.items():
            checksum = zlib.crc32(pairs.tobytes())
            metadata.data[language] |= {"seed_pairs": pairs.shape[1], "seeds_crc": checksum}
        return metadata

    def build_trainer(self, run: Run) -> None:
        """Compute everything that needs no checkpoint, on rank 0."""
        self._result: AlignmentResult | None = None
        self._vectors: dict[str, WordVectors] = {}
        if self.needs_checkpoint:
            self._runtime = run.select_runtime("float32")
        if run.checkpoint or not run.directory.process_group.is_main_process:
            return
        seed = run.options.seed
        if self.settings.method == "cooccurrence":
            self._result = align_corpora(self._corpora, self.seed_pairs, self.settings, seed)
            return
        seconds = run.options.budget.get_remaining_seconds(_EMBEDDING_FRACTION)
        self._vectors = embed_inputs(self.inputs, self.settings, seed, seconds)
        if not self.needs_checkpoint:
            self._result = align_vectors(self._vectors, self.seed_pairs, self.settings, seed)

    def write_artifacts(self, run: Run) -> None:
        """Save the embedded vectors for resuming, since fastText is not deterministic."""
        if self.needs_checkpoint and self._corpora:
            names = self._corpora.keys() & self._vectors.keys()
            arrays = {self._get_array_key(name): self._vectors[name].matrix for name in names}
            run.directory.write_arrays(VECTORS_CHECKPOINT_FILE, arrays)
        self._vectors = {}

    def train_model(self, run: Run) -> Verdict:
        result = self._train_adversarially(run) if self.needs_checkpoint else self._result
        self._result = None
        if result and run.directory.process_group.is_main_process:
            result.save_to_directory(ModelDirectory(run.directory.path), self.inputs)
        # Only rank 0 writes the verdict.
        return result.build_verdict() if result else Verdict()

    def write_report(self, run: Run) -> None:
        write_alignment_report(run.directory)

    @property
    def _corpora(self) -> dict[str, Corpus]:
        return {name: corpus for name, corpus in self.inputs.items() if isinstance(corpus, Corpus)}

    def _get_array_key(self, language: str) -> str:
        return str(list(self.inputs).index(language))

    def _train_adversarially(self, run: Run) -> AlignmentResult:
        arrays = run.directory.read_arrays(VECTORS_CHECKPOINT_FILE)[0] if self._corpora else {}
        vectors = {
            name: WordVectors(
                select_usable_words(data, self.settings), arrays[self._get_array_key(name)]
            )
            if isinstance(data, Corpus)
            else data
            for name, data in self.inputs.items()
        }
        budget, seed = run.options.budget, run.options.seed
        budget = replace(budget, minutes=budget.minutes and _TRAINING_FRACTION * budget.minutes)
        train = partial(
            muse.train_rotations,
            settings=self.settings.adversarial,
            run=muse.TrainingContext(run.directory, budget, self._runtime),
            seed=seed,
        )
        return align_vectors(vectors, self.seed_pairs, self.settings, seed, train)
