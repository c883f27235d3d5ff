"""Synthetic embeddings that differ by a rotation. Word i of each language has the same meaning."""

import numpy as np
import pytest

from fewglot.formats.word2vec import write_vectors

WORD_COUNT, DIMENSIONS = 600, 32


class RotatedEmbeddings:
    """One word2vec file per language. Rows are shuffled in blocks of ten to hide the solution."""

    def __init__(self, directory):
        self.directory = directory
        self.points = self.sample_points(seed=0)
        self.files = {
            language: self.write_language(language, self.points) for language in ("aa", "bb", "cc")
        }

    @staticmethod
    def sample_points(seed):
        rng = np.random.default_rng(seed)
        centres = rng.standard_normal((15, DIMENSIONS)) * np.linspace(2, 0.5, DIMENSIONS)
        weights = 1 / np.arange(2, 17)
        clusters = rng.choice(15, WORD_COUNT, p=weights / weights.sum())
        return centres[clusters] + 0.7 * rng.standard_normal((WORD_COUNT, DIMENSIONS))

    def write_language(self, language, points):
        rng = np.random.default_rng(list(language.encode()))
        rotation = np.linalg.qr(rng.standard_normal((DIMENSIONS, DIMENSIONS))).Q
        rows = (points + 0.03 * rng.standard_normal(points.shape)) @ rotation
        order = np.argsort(np.arange(WORD_COUNT) // 10 + rng.random(WORD_COUNT))
        write_vectors(
            self.directory / f"{language}.vec", ((f"{language}{i}", rows[i]) for i in order)
        )
        return self.directory / f"{language}.vec"

    def get_files(self, *languages):
        return {language: self.files[language] for language in languages}

    def write_word_list(self, path, language, word_ids):
        path.write_text("".join(f"aa{i} {language}{i}\n" for i in word_ids))
        return path

    @staticmethod
    def compute_precision(alignment, source="aa", target="bb"):
        entries = alignment.lookup(None, source, target, top=1)
        return np.mean([entry.source[2:] == entry.target[2:] for entry in entries])


@pytest.fixture(scope="session")
def embeddings(tmp_path_factory):
    return RotatedEmbeddings(tmp_path_factory.mktemp("embeddings"))
