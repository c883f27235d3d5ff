import numpy as np

from fewglot.data.ragged import RaggedIds
from fewglot.translate.codecs.tokens import FIRST_WORD_ID
from fewglot.translate.unsupervised.numeral_contexts import NumeralContexts
from fewglot.translate.unsupervised.word_by_word import WordByWordTranslator, match_numerals

NOUNS = ["dog", "cat", "girl", "boat", "car", "tree"]
SENTENCES = [
    f"we see {phrase} ."
    for noun in NOUNS
    for phrase in 40 * [f"two {noun}s", f"a {noun}", f"{noun}s"]
] + ["we see kites .", "we see a kite ."]
WORDS = sorted({word for sentence in SENTENCES for word in sentence.split()})


def encode_sentences(sentences):
    rows = [[FIRST_WORD_ID + WORDS.index(word) for word in text.split()] for text in sentences]
    return RaggedIds.from_lists(rows)


def build_mask(words):
    return np.array([False] * FIRST_WORD_ID + [word in words for word in WORDS])


def test_numerals_fit_only_before_plural_nouns_including_rare_ones():
    masks = build_mask({"two"}), build_mask(set(WORDS) - {"we", "see", "two", "a", "."})
    contexts = NumeralContexts.from_sentences(encode_sentences(SENTENCES), WORDS, *masks)

    def find_indices(sentence):
        positions = contexts.find_positions(encode_sentences([sentence]))
        return [np.flatnonzero(mask).tolist() for mask in positions]

    assert find_indices("we see two cats .")[0] == [2]
    assert find_indices("we see a cat .") == [[], []]
    assert find_indices("we see cats .")[1] == find_indices("we see kites .")[1] == [1]


def test_numerals_are_matched_one_to_one_and_never_sampled():
    """Source 1 prefers target 0, which is needed for source 0."""
    candidates = np.array([[0, 1], [0, 1], [2, 0]])
    translator = WordByWordTranslator(candidates, np.array([[0.9], [0.6], [0.5]], np.float32))
    is_numeral = np.array([True, True, False])
    matched = match_numerals({(0, 1): translator, (1, 0): translator}, [is_numeral] * 2)[0, 1]
    samples = matched.sample_translations(
        RaggedIds.from_lists(50 * [[0, 1, 2]]), np.random.default_rng(0)
    )
    assert set(map(tuple, samples)) == {(0, 1, 2), (0, 1, 0)}
