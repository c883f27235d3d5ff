"""Word embeddings from raw text, by fastText's skip-gram with character n-grams."""

import json
import logging
import re
import subprocess
import sys
import time
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fewglot.data.arrays import FloatArray
from fewglot.data.corpus import Corpus
from fewglot.data.privacy import find_public_indices
from fewglot.data.vectors import WordVectors
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.mapping import skipgram_worker
from fewglot.dictionary.settings import AlignSettings, EmbedSettings
from fewglot.errors import UserError
from fewglot.formats.inputs import LanguageInput
from fewglot.runtime.progress import track_progress

log = logging.getLogger(__name__)

_DEFAULTS_BY_CORPUS_SIZE = (
    (50_000_000, 300, 5, 5),
    (4_000_000, 200, 5, 5),
    (300_000, 200, 10, 3),
    (100_000, 200, 20, 2),
    (0, 100, 20, 2),
)
"""(minimum token count, dimensions, epochs, min_count)"""
_SUBSAMPLING_THRESHOLD, _MIN_SUBSAMPLED_COUNT = 1e-4, 15
_BUCKETS_PER_WORD = 20
_MAX_BUCKETS = 2_000_000
_PROGRESS_PATTERN = re.compile(r"Progress: +([\d.]+)%")


def _resolve_defaults(settings: EmbedSettings, corpus: Corpus) -> EmbedSettings:
    """Fill the unset fields of `settings` with defaults for the size of `corpus`."""
    token_count = corpus.spool.token_count
    _, dimensions, epochs, min_count = next(
        row for row in _DEFAULTS_BY_CORPUS_SIZE if token_count >= row[0]
    )
    word_count = corpus.vocabulary.count_frequent_words(settings.min_count or min_count)
    defaults = EmbedSettings(
        dimensions=dimensions,
        epochs=epochs,
        min_count=min_count,
        # In a small corpus even rare words exceed the standard threshold and would be dropped.
        subsampling=min(1, max(_SUBSAMPLING_THRESHOLD, _MIN_SUBSAMPLED_COUNT / token_count)),
        buckets=min(_MAX_BUCKETS, _BUCKETS_PER_WORD * max(word_count, 1)),
    )
    return defaults.model_copy(update=settings.model_dump(exclude_none=True))


def select_usable_words(data: LanguageInput, settings: AlignSettings) -> Vocabulary:
    """Return the words of `data` that get a vector in an alignment with `settings`."""
    word_count = settings.max_words or len(data.vocabulary)
    if isinstance(data, Corpus) and settings.method != "cooccurrence":
        embedded_words = _select_embedded_words(data, _resolve_defaults(settings.embed, data))
        word_count = min(word_count, len(embedded_words))
    return data.vocabulary.take_most_frequent(word_count)


def embed_inputs(
    inputs: Mapping[str, LanguageInput], settings: AlignSettings, seed: int, seconds: float | None
) -> dict[str, WordVectors]:
    """Return `inputs` with each corpus replaced by skip-gram vectors, all of one dimensionality.

    `seconds` is the time limit for all corpora together.
    """
    corpora = [data for data in inputs.values() if isinstance(data, Corpus)]
    sizes = [data.dimensions for data in inputs.values() if isinstance(data, WordVectors)]
    sizes = sizes or [_resolve_defaults(settings.embed, data).dimensions or 0 for data in corpora]
    embed_settings = settings.embed.model_copy(update={"dimensions": min(sizes)})
    seconds_per_corpus = seconds and seconds / max(1, len(corpora))

    def embed_usable_words(corpus: Corpus) -> WordVectors:
        vectors = _embed_all_words(corpus, embed_settings, seed, seconds_per_corpus)
        return vectors.take_most_frequent(len(select_usable_words(corpus, settings)))

    return {
        language: embed_usable_words(data) if isinstance(data, Corpus) else data
        for language, data in inputs.items()
    }


def embed_corpus(
    corpus: Corpus, settings: EmbedSettings, seed: int, seconds: float | None = None
) -> WordVectors:
    """Train skip-gram on `corpus` and return the vectors of its non-private words.

    The time limit `seconds` reduces `settings.epochs`, to a minimum of 1.
    """
    vectors = _embed_all_words(corpus, settings, seed, seconds)
    return vectors.select_rows(find_public_indices(vectors.vocabulary.words, corpus))


def _embed_all_words(
    corpus: Corpus, settings: EmbedSettings, seed: int, seconds: float | None
) -> WordVectors:
    settings = _resolve_defaults(settings, corpus)
    vocabulary = _select_embedded_words(corpus, settings)
    if seconds is not None:
        settings = _fit_epochs_to_time_limit(corpus, settings, seconds)
    log.info(
        f"Skip-gram for {len(vocabulary):,} words seen {settings.min_count} times or more: "
        f"{settings.dimensions} dimensions, {settings.epochs} epochs"
    )
    return WordVectors(vocabulary, _train_vectors(corpus, len(vocabulary), settings, seed))


def _select_embedded_words(corpus: Corpus, settings: EmbedSettings) -> Vocabulary:
    word_count = corpus.vocabulary.count_frequent_words(settings.min_count or 1)
    if not word_count:
        raise UserError(
            f"No word occurs {settings.min_count} times. Lower the setting min_count.",
            code="min_count_too_high",
            parameter="settings",
        )
    return corpus.vocabulary.take_most_frequent(word_count)


def _fit_epochs_to_time_limit(
    corpus: Corpus, settings: EmbedSettings, seconds: float
) -> EmbedSettings:
    """Cap the epochs by timing one on the first chunk, because fastText has no time limit."""
    start_time = time.monotonic()
    trial_settings = settings.model_copy(update={"epochs": 1, "min_count": 1})
    _train_vectors(corpus, 1, trial_settings, seed=0, max_chunks=1)
    trial_seconds = time.monotonic() - start_time
    trial_token_count = len(next(corpus.iterate_chunks()).ids)
    epoch_seconds = trial_seconds * corpus.spool.token_count / trial_token_count
    epochs = max(1, min(settings.epochs or 1, int((seconds - trial_seconds) / epoch_seconds)))
    return settings.model_copy(update={"epochs": epochs})


def _train_vectors(
    corpus: Corpus,
    word_count: int,
    settings: EmbedSettings,
    seed: int,
    max_chunks: int | None = None,
) -> FloatArray:
    """Return (word_count, dimensions). A subprocess makes fastText observable and interruptible."""
    words = np.array(list(map(corpus.vocabulary.get_key, corpus.vocabulary.words)), object)
    with TemporaryDirectory(prefix="fewglot-") as directory:
        text_path, matrix_path = Path(directory, "text"), Path(directory, "matrix.npy")
        with text_path.open("w", encoding="utf-8", newline="\n") as file:
            for chunk in islice(corpus.iterate_chunks(), max_chunks):
                file.writelines(" ".join(words[ids]) + "\n" for ids in chunk.tolist())
        job_path = Path(directory, "job.json")
        job = {"text": str(text_path), "matrix": str(matrix_path), "seed": seed}
        job |= {"words": words[:word_count].tolist()} | settings.model_dump()
        job_path.write_text(json.dumps(job))
        _run_worker([sys.executable, "-P", skipgram_worker.__file__, str(job_path)])
        vectors: FloatArray = np.load(matrix_path)
        return vectors


def _run_worker(command: list[str]) -> None:
    last_message = ""
    worker = subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", errors="replace")
    with worker, track_progress() as report_progress:
        try:
            for line in worker.stderr or ():
                if match := _PROGRESS_PATTERN.match(line):
                    report_progress(float(match[1]) / 100, "skip-gram")
                elif line.strip():
                    last_message = line.strip()
        except BaseException:
            worker.kill()
            raise
    if worker.returncode:
        raise UserError(
            f"fastText stopped with exit code {worker.returncode} ({last_message}). If memory ran "
            "out, lower the setting buckets or dimensions; after a NaN, lower learning_rate.",
            code="fasttext_failed",
        )
