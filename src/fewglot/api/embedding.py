"""The `embed` function: skip-gram word embeddings from raw text."""

from collections.abc import Mapping
from typing import Any

from fewglot.api.lifecycle import check_seed
from fewglot.config import FilePath, load_settings
from fewglot.data.vectors import WordVectors
from fewglot.dictionary.mapping.skipgram import embed_corpus
from fewglot.dictionary.settings import EmbedJobSettings
from fewglot.formats.decoding import Encodings
from fewglot.formats.inputs import read_corpus
from fewglot.formats.iterables import TextInput, is_path
from fewglot.formats.selection import FileSpec
from fewglot.formats.word2vec import write_vectors
from fewglot.storage.exports import check_output_file
from fewglot.text.orthography import ProfileResolver
from fewglot.training.budget import Budget


def embed(
    text: TextInput,
    output: FilePath,
    *,
    minutes: float | None = None,
    recipe: FilePath | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    overwrite: bool = False,
    encoding: Encodings = "utf-8",
) -> WordVectors:
    """Train fastText's skip-gram on `text`, a path or an iterable of lines, and return the vectors.

    They are also written to `output`, in word2vec's text format.
    """
    budget = Budget(minutes)
    resolved = load_settings(EmbedJobSettings, "embedding", recipe, settings)
    check_seed(seed)
    input_path = FileSpec.parse(text).path if is_path(text) else None
    check_output_file(output, overwrite, [input_path] if input_path else [])
    # `text` has no language name, so the overrides may use any, but only one.
    language = next(iter(resolved.orthography), None)
    resolver = ProfileResolver(resolved.orthography)
    resolver.check_languages([language] if language else [])
    corpus = read_corpus(text, encoding, language, resolver)
    vectors = embed_corpus(corpus, resolved, seed, budget.get_remaining_seconds())
    write_vectors(output, vectors.iterate_rows())
    return vectors
