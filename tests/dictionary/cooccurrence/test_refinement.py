import random
from itertools import batched, chain

import numpy as np
import pytest
from scipy import sparse

from fewglot.data.corpus import build_corpus
from fewglot.dictionary.cooccurrence import pipeline
from fewglot.dictionary.cooccurrence.contexts import ContextProfiles
from fewglot.dictionary.cooccurrence.refinement.cognates import find_cognates
from fewglot.dictionary.cooccurrence.refinement.pipeline import link_stems, should_refine
from fewglot.dictionary.cooccurrence.refinement.substrings import find_shared_substrings
from fewglot.dictionary.settings import AlignSettings

SETTINGS = AlignSettings(restarts=2, dimensions=48, context_words=300)
STEM_COUNT, TOPIC_COUNT, SENTENCES_PER_PASSAGE = 200, 40, 8
PREFIXES, SUFFIXES = ["ku", "ba", "ngi", "se"], ["", "ni", "yo"]
CYRILLIC = str.maketrans("abdefgiklmnoprstuvyz", "абдефгиклмнопрстувйз")


def generate_words(count, seed, syllable_count=3):
    rng = random.Random(seed)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    return ["".join(rng.sample(syllables, syllable_count)) for _ in range(count)]


NAMES = generate_words(TOPIC_COUNT, 0, 4)
WORDS, STEMS = generate_words(STEM_COUNT, 1), generate_words(STEM_COUNT, 2)


def generate_lines(seed, is_inflected):
    """Return passages that each have one topic: a name and 12 stems. Word order is random."""
    topic_rng, rng, lines = random.Random(0), random.Random(seed), []
    topics = [topic_rng.sample(range(STEM_COUNT), 12) for _ in NAMES]
    for topic in rng.choices(range(TOPIC_COUNT), k=150):
        for _ in range(SENTENCES_PER_PASSAGE):
            indices = rng.choices(topics[topic], range(12, 0, -1), k=7)
            words = [WORDS[i] for i in indices]
            name = NAMES[topic].title()
            if is_inflected:
                words = [rng.choice(PREFIXES) + STEMS[i] + rng.choice(SUFFIXES) for i in indices]
                name = (rng.choice(PREFIXES) + NAMES[topic]).title()
            if rng.random() < 0.4:
                words.insert(rng.randint(1, len(words)), name)
            line = " ".join(words) + " ."
            lines.append(line.translate(CYRILLIC) if is_inflected else line)
    return lines


@pytest.fixture(scope="module")
def corpora():
    return {
        "aa": build_corpus(generate_lines(1, False)),
        "bb": build_corpus(generate_lines(2, True)),
    }


def compute_stem_precision(corpora, target_ids):
    """Return the fraction of the 100 most frequent words whose `target_ids` have the right stem."""
    sources, targets = (corpus.vocabulary.words for corpus in corpora.values())
    hits = [
        STEMS[WORDS.index(word)].translate(CYRILLIC) in targets[target_id]
        for word, target_id in zip(sources[:100], target_ids, strict=False)
        if word in WORDS
    ]
    return np.mean(hits)


@pytest.mark.slow
def test_inflected_language_in_another_script_needs_the_refinement(corpora, monkeypatch):
    refined = pipeline.align_corpora(corpora, {}, SETTINGS, 0).shortlists["aa", "bb"]
    monkeypatch.setattr(pipeline, "should_refine", lambda *_: False)
    unrefined = pipeline.align_corpora(corpora, {}, SETTINGS, 0).shortlists["aa", "bb"]
    assert compute_stem_precision(corpora, refined.ids[:, 0]) > 0.6
    assert compute_stem_precision(corpora, unrefined.ids[:, 0]) < 0.3
    for shortlist in (refined, unrefined):
        assert (np.diff(shortlist.scores, axis=1) <= 0).all()
        assert shortlist.scores.min() >= 0 and shortlist.scores.max() <= 1


@pytest.mark.slow
def test_seed_words_replace_spelling_when_the_inflected_language_is_the_anchor(corpora):
    plain, inflected = (ContextProfiles(corpus, SETTINGS, 10_000) for corpus in corpora.values())
    seeds = sparse.lil_array((len(inflected.vocabulary), len(plain.vocabulary)), dtype=np.float32)
    for row, word in enumerate(inflected.vocabulary.words):
        for name in NAMES:
            if name.translate(CYRILLIC) in word:
                seeds[row, plain.vocabulary.find_index(name)] = 1
    seeds, rng = seeds.tocsr(), np.random.default_rng(0)
    links = link_stems(inflected, plain, 0 * seeds, seeds, False, rng)
    assert compute_stem_precision(corpora, links.argmax(axis=0)) > 0.6


def test_only_connected_text_with_a_low_agreement_is_refined():
    lines = generate_lines(1, False)
    passages = list(batched(lines, SENTENCES_PER_PASSAGE, strict=True))
    connected, shuffled = (
        ContextProfiles(build_corpus(text), SETTINGS, 10_000)
        for text in (chain(*passages[::-1]), random.Random(0).sample(lines, len(lines)))
    )
    assert should_refine(connected, connected, 0.1)
    assert not should_refine(connected, shuffled, 0.1)
    assert not should_refine(connected, connected, 0.6)


def test_substrings_are_shared_stems_without_redundant_parts():
    words = ["ukuhamba", "bahambile", "hambani", "inja", "...", "x"]
    membership, letter_counts = find_shared_substrings(words, np.full(6, 2, np.float32), 4)
    assert membership.toarray().tolist() == [[1, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0]]
    assert letter_counts.tolist() == [len("hamb"), len("hamba")]


def find_cognate_matrix(sources, targets):
    counts = (np.full(len(words), 5, np.float32) for words in (sources, targets))
    return find_cognates(sources, targets, *counts).toarray()


def test_cognates_are_found_despite_affixes_another_script_and_regular_sound_changes():
    names = generate_words(150, 3)
    sound_changes = str.maketrans("lvb", "rfp")
    targets = [f"ku{name.translate(sound_changes)}ni".translate(CYRILLIC) for name in names]
    cognates = find_cognate_matrix([name.title() for name in names], targets)
    assert np.mean(cognates.diagonal() > 0.5) > 0.8


def test_short_look_alikes_are_not_cognates():
    sources, targets = ["man", "are", "Jerusalem", "!"], ["man", "are", "eJerusalema", "!"]
    cognates = find_cognate_matrix(sources + WORDS, targets + STEMS).diagonal()
    assert cognates[:4].round().tolist() == [0, 0, 1, 0]


def test_words_without_letters_have_no_cognates():
    assert not find_cognate_matrix(["!", "?"], [".", "☃"]).any()
