"""Initial subword embeddings by random indexing: subwords of the same pairs are similar."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from fewglot.data.vectors import WordVectors, normalize_rows
from fewglot.data.vocabulary import Vocabulary
from fewglot.translate.codecs.subword import SubwordCodec
from fewglot.translate.codecs.tokens import FIRST_WORD_ID, DirectionIndices
from fewglot.translate.pairs import EncodedPairs

_MAX_PAIRS = 200_000


def build_random_index_vectors(
    pairs: Mapping[DirectionIndices, EncodedPairs],
    codecs: Sequence[SubwordCodec],
    width: int,
    seed: int,
) -> list[WordVectors]:
    """Return, for each of `codecs`, unit vectors of shape (subwords, `width`).

    Each of `pairs` gets a random vector from `seed`, and a subword the sum over its pairs.
    """
    rng = np.random.default_rng(seed)
    sums = [0.1 * rng.standard_normal((len(codec), width), np.float32) for codec in codecs]
    counts = [np.ones(len(codec), int) for codec in codecs]
    for direction, direction_pairs in pairs.items():
        sample = direction_pairs.select_rows(
            rng.permutation(len(direction_pairs.sources))[:_MAX_PAIRS]
        )
        index_vectors = rng.standard_normal((len(sample.sources), width), np.float32)
        index_vectors -= index_vectors.mean(axis=0)  # or all frequent subwords would be alike
        for language, side in zip(direction, sample, strict=True):
            entries = np.ones(len(side.ids), np.float32), (side.ids, side.compute_row_indices())
            sums[language] += (
                sparse.csr_array(entries, (len(sums[language]), len(side))) @ index_vectors
            )
            counts[language] += np.bincount(side.ids, minlength=len(counts[language]))
    return [
        WordVectors(
            Vocabulary(codec.subwords.pieces, count[FIRST_WORD_ID:].tolist()),
            normalize_rows(matrix[FIRST_WORD_ID:]),
        )
        for codec, matrix, count in zip(codecs, sums, counts, strict=True)
    ]
