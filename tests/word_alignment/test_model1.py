"""Model 1 on a toy task: word i translates as word i + 100, in a shuffled order."""

import random
from collections import Counter

import pytest

from fewglot.data.corpus import build_corpus
from fewglot.data.ragged import RaggedIds
from fewglot.word_alignment.model1 import train_model1
from fewglot.word_alignment.seed_words import extract_seed_words

WORD_COUNT, TARGET_OFFSET = 40, 100


def generate_pairs(count=300):
    """Return sentence pairs. Each target also has one word that translates nothing."""
    rng, pairs = random.Random(0), []
    for _ in range(count):
        source = rng.sample(range(WORD_COUNT), rng.randint(3, 8))
        target = [word + TARGET_OFFSET for word in source] + [rng.randrange(3)]
        rng.shuffle(target)
        pairs.append((source, target))
    return pairs


def count_links(pairs):
    sources, targets = [source for source, _ in pairs], [target for _, target in pairs]
    word_pairs, counts = train_model1(RaggedIds.from_lists(sources), RaggedIds.from_lists(targets))
    return dict(zip(map(tuple, word_pairs.T.tolist()), counts, strict=True))


def test_counts_recover_the_translations_and_skip_untranslated_words():
    pairs = generate_pairs()
    expected = Counter((word, word + TARGET_OFFSET) for source, _ in pairs for word in source)
    actual = {pair: count for pair, count in count_links(pairs).items() if count > 10}
    assert actual == pytest.approx(dict(expected), rel=0.05)


def test_diagonal_prior_disambiguates_words_that_occur_once():
    counts = count_links([([1, 2], [101, 102])])
    assert min(counts[1, 101], counts[2, 102]) > 0.5 > max(counts[1, 102], counts[2, 101])


def test_swapping_the_languages_transposes_the_counts():
    pairs = generate_pairs(30)
    swapped = count_links([pair[::-1] for pair in pairs])
    assert count_links(pairs) == pytest.approx({key[::-1]: swapped[key] for key in swapped})


def test_empty_sentences_have_no_links():
    assert list(count_links([([], [102]), ([2], []), ([1], [101])])) == [(1, 101)]
    assert count_links([]) == {}


def test_unequal_sentence_counts_are_rejected():
    with pytest.raises(ValueError, match="sources has 1 sentences, but targets has 2"):
        train_model1(RaggedIds.from_lists([[0]]), RaggedIds.from_lists([[0], [1]]))


def test_seed_words_are_exactly_the_translated_words():
    def spell_sentence(word_ids):
        return " ".join("".join("abcdefghij"[int(digit)] for digit in f"{i:03}") for i in word_ids)

    lines = [tuple(map(spell_sentence, pair)) for pair in generate_pairs()]
    anchor, other = map(build_corpus, zip(*lines, strict=True))
    seed_pairs = extract_seed_words(lines, anchor, other)
    actual = {(anchor.vocabulary.words[i], other.vocabulary.words[j]) for i, j in seed_pairs.T}
    assert actual == {
        (spell_sentence([i]), spell_sentence([i + TARGET_OFFSET])) for i in range(WORD_COUNT)
    }
