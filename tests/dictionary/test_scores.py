import numpy as np

from fewglot.data.csls import NearestNeighbours
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.scores import compute_precision_at_k
from fewglot.formats.word_lists import LanguageColumn

SOURCE = LanguageColumn("en", Vocabulary(["dog", "cat", "taxi", "bird"], [0] * 4))
TARGET = LanguageColumn("fr", Vocabulary(["Chien", "chat", "taxi", "toutou"], [0] * 4))
CANDIDATE_IDS = np.array([[0, 3], [0, 1], [2, 0], [-1, -1]])


def compute_scores(pairs):
    return compute_precision_at_k(
        pairs, SOURCE, TARGET, lambda rows, _: NearestNeighbours(CANDIDATE_IDS[rows], None)
    )


def test_precision_counts_covered_words_with_and_without_identical_pairs():
    pairs = "dog chien,dog toutou,cat chat,taxi taxi,bird toutou,fox chat,owl hibou"
    scores = compute_scores(pair.split() for pair in pairs.split(","))
    assert list(scores.values())[:5] == [50, 75, 75, 66.67, 6]
    assert list(scores.values())[5:] == [33.33, 66.67, 66.67, 60, 5]
    assert list(scores)[4:6] == ["words", "p@1_without_identical"]


def test_precision_of_zero_words_is_none():
    assert compute_scores([("taxi", "taxi")])["p@1_without_identical"] is None
