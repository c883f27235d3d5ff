"""The lexical shortlist: restricts a batch's output to frequent words and likely translations."""

from collections.abc import Sequence

import numpy as np

from fewglot.data.csls import CslsScorer
from fewglot.data.vectors import normalize_rows
from fewglot.translate.codecs.tokens import FIRST_WORD_ID
from fewglot.translate.engines.ctranslate.layout import build_input_embeddings
from fewglot.translate.model.saved import SavedNetwork

_FREQUENT_WORD_COUNT = 1_000
_TRANSLATIONS_PER_WORD = 30


def build_shortlist_file(
    saved_network: SavedNetwork,
    sources: Sequence[int],
    target: int,
    source_tokens: Sequence[str],
    target_tokens: Sequence[str],
) -> dict[str, bytes]:
    """Return CTranslate2's vocabulary map from `source_tokens` to `target_tokens`, by file name.

    A token's candidates are its CSLS nearest neighbours in the embeddings of `saved_network`.
    `sources` and `target` are language indices.
    """
    source_vectors = normalize_rows(
        np.vstack([build_input_embeddings(saved_network, source) for source in sources])
    )
    target_vectors = normalize_rows(build_input_embeddings(saved_network, target))
    scorer = CslsScorer.from_vectors(source_vectors, target_vectors, len(source_vectors))
    nearest_ids = scorer.find_nearest(_TRANSLATIONS_PER_WORD).ids
    output_bias = saved_network.arrays[f"table.{target}.bias"]
    frequent_ids = np.argsort(-output_bias)[:_FREQUENT_WORD_COUNT]
    rows = [np.union1d(np.arange(FIRST_WORD_ID), frequent_ids), *nearest_ids]
    lines = (
        f"{token}\t{' '.join(target_tokens[i] for i in row.tolist())}\n"
        for token, row in zip(["", *source_tokens], rows, strict=True)
    )
    return {"vmap.txt": "".join(lines).encode()}
