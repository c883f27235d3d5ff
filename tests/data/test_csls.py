import numpy as np
import pytest

from fewglot.data import csls
from fewglot.data.csls import CslsScorer
from fewglot.data.vectors import normalize_rows


@pytest.mark.parametrize("k", [1, 3, 20, 500])
@pytest.mark.parametrize("group_size", [3, 1_000])
def test_blockwise_csls_equals_the_dense_formula(monkeypatch, k, group_size):
    monkeypatch.setattr(csls, "_GROUP_SIZE", group_size)
    monkeypatch.setattr(csls, "_MIN_GROUPING_COST", 0)
    monkeypatch.setattr(csls, "_BLOCK_ELEMENT_COUNT", 1)
    rng = np.random.default_rng(0)
    sources, targets = (
        normalize_rows(rng.standard_normal((size, 8), np.float32)) for size in (300, 170)
    )
    cosines = sources @ targets.T
    expected = (
        2 * cosines
        - np.sort(cosines, axis=1)[:, -10:].mean(axis=1, keepdims=True)
        - np.sort(cosines, axis=0)[-10:].mean(axis=0)
    )
    scorer = CslsScorer.from_vectors(sources, targets)
    for nearest, scores in (
        (scorer.find_nearest(k), expected),
        (scorer.swap_sides().find_nearest(k), expected.T),
    ):
        assert np.allclose(nearest.scores, -np.sort(-scores, axis=1)[:, :k], atol=1e-5)
        assert np.allclose(nearest.scores, np.take_along_axis(scores, nearest.ids, 1), atol=1e-5)
