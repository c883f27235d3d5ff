"""The trained aligner, on a generated language pair with prefixes, names and another script."""

import random
from string import ascii_lowercase

import numpy as np
import pytest
import safetensors.numpy

from fewglot.word_alignment import cells
from fewglot.word_alignment.aligner import WordAligner
from fewglot.word_alignment.tokenized import TokenizedText
from fewglot.word_alignment.training import train_aligner

TO_CYRILLIC = str.maketrans(ascii_lowercase, "абцдефгхийклмнопшрстувжщыз")
PREFIXES = "уку", "аба", "изи", "нге"


def generate_word(rng):
    return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(3))


def generate_lexicon():
    rng = random.Random(0)
    return {generate_word(rng): generate_word(rng).translate(TO_CYRILLIC) for _ in range(60)}


LEXICON = generate_lexicon()
SOURCES, STEMS = list(LEXICON), list(LEXICON.values())


def generate_pairs(count, seed=1):
    """Return (source, target, links). The target is rotated, and each pair has a new name."""
    rng, pairs = random.Random(seed), []
    for _ in range(count):
        words = rng.sample(SOURCES, rng.randint(3, 7))
        units = [(word, rng.choice(PREFIXES) + LEXICON[word]) for word in words]
        name = generate_word(rng)
        units.insert(rng.randrange(len(units)), (name, name.translate(TO_CYRILLIC)))
        source, target = map(list, zip(*units, strict=True))
        shift = rng.randrange(3)
        links = [(i, (i - shift) % len(units)) for i in range(len(units))]
        pairs.append((source, target[shift:] + target[:shift], links))
    return pairs


def encode_pairs(pairs):
    return [TokenizedText.from_tokens(pair[side] for pair in pairs) for side in (0, 1)]


def list_final_links(links):
    return [[(i, j) for i, j, _ in row] for row in links.select_final().iterate_sentences()]


def align_pair(aligner, source, target):
    return list_final_links(aligner.align_pairs(*encode_pairs([(source, target)])))[0]


def assert_same_links(actual, expected):
    assert list_final_links(actual) == list_final_links(expected)
    np.testing.assert_allclose(actual.probabilities, expected.probabilities, atol=2e-3)


PAIRS = generate_pairs(300)


@pytest.fixture(scope="module")
def trained():
    return train_aligner(*encode_pairs(PAIRS))


def test_training_recovers_the_links(trained):
    assert list_final_links(trained.links) == [links for _, _, links in PAIRS]


def test_new_pairs_with_unknown_words_are_aligned_in_both_directions(trained):
    pairs = generate_pairs(20, seed=2)
    source, target = encode_pairs(pairs)
    links = trained.aligner.align_pairs(source, target)
    assert list_final_links(links) == [links for _, _, links in pairs]
    swapped = trained.aligner.swap_languages().align_pairs(target, source)
    assert_same_links(swapped.swap_languages(), links)


def test_word_order_disambiguates_a_repeated_word(trained):
    order = [0, 1, 0, 2, 0]
    source, target = [SOURCES[i] for i in order], [PREFIXES[0] + STEMS[i] for i in order]
    assert align_pair(trained.aligner, source, target) == [(i, i) for i in range(5)]


def test_letter_map_links_unknown_names_against_word_order(trained):
    names = ["zebulon", "rafidim", "gamaliel"]
    target = [name.translate(TO_CYRILLIC) for name in reversed(names)]
    assert align_pair(trained.aligner, names, target) == [(0, 2), (1, 1), (2, 0)]


def test_stems_link_unknown_forms_against_word_order(trained):
    target = ["ёюя" + stem for stem in reversed(STEMS[:3])]
    assert align_pair(trained.aligner, SOURCES[:3], target) == [(0, 2), (1, 1), (2, 0)]


def test_inflected_forms_share_a_stem_and_other_words_do_not(trained):
    find_stems = trained.aligner.find_target_stems
    groups = [set(find_stems([prefix + stem for prefix in PREFIXES])) for stem in STEMS]
    assert sum(len(group) == 1 for group in groups) >= 0.9 * len(STEMS)
    assert len(set().union(*groups)) == sum(map(len, groups))
    assert trained.aligner.find_source_stems([SOURCES[0], "café"]) == [SOURCES[0], "café"]


def test_translation_probabilities_select_the_translation(trained):
    aligner = trained.aligner.swap_languages()
    row = aligner.source_words.index(PREFIXES[0] + STEMS[0])
    probabilities = aligner.compute_translation_probabilities()
    assert probabilities[row, aligner.target_words.index(SOURCES[0])] > 0.95


def test_reloaded_aligner_reproduces_the_training_links(trained):
    arrays = safetensors.numpy.load(safetensors.numpy.save(trained.aligner.to_arrays()))
    links = WordAligner.from_arrays(arrays).align_pairs(*encode_pairs(PAIRS))
    assert_same_links(links, trained.links)


def test_restricted_aligner_stores_no_other_word(trained):
    aligner = trained.aligner.restrict_words(SOURCES[1:], trained.aligner.target_words)
    assert SOURCES[0].encode() in safetensors.numpy.save(trained.aligner.to_arrays())
    assert SOURCES[0].encode() not in safetensors.numpy.save(aligner.to_arrays())
    target = [PREFIXES[0] + STEMS[2], PREFIXES[0] + STEMS[1]]
    assert align_pair(aligner, SOURCES[1:3], target) == [(0, 1), (1, 0)]


def test_accepted_pairs_are_linked_and_rejected_pairs_never_are():
    rejected = SOURCES[0], PREFIXES[0] + STEMS[0]
    source, target = encode_pairs([*PAIRS, (["qq", "ww"], ["ъъ", "ьь"])])
    aligner, links = train_aligner(
        source, target, accepted_pairs=[("qq", "ьь"), ("absent", "ьь")], rejected_pairs=[rejected]
    )
    assert list_final_links(links)[-1] == [(0, 1), (1, 0)]
    counts = links.count_word_pairs(source, target)
    assert counts[source.words.index(rejected[0]), target.words.index(rejected[1])] == 0
    restricted = aligner.restrict_words(SOURCES, target.words)
    assert align_pair(restricted, [rejected[0]], [rejected[1]]) == []


def test_article_is_linked_to_the_translation_of_its_noun():
    pairs = [
        ([*source[:-1], "the", source[-1], "."], [*target, "."]) for source, target, _ in PAIRS
    ]
    aligner, _ = train_aligner(*encode_pairs(pairs))
    source = [SOURCES[0], "the", "zebulon", "."]
    target = [PREFIXES[0] + STEMS[0], "зебулон", "."]
    assert align_pair(aligner, source, target) == [(0, 0), (1, 1), (2, 1), (3, 2)]


def test_corpus_of_several_chunks_gets_the_same_links(trained, monkeypatch):
    monkeypatch.setattr(cells, "_MAX_SAMPLE_CELL_COUNT", 7000)
    monkeypatch.setattr(cells, "_CHUNK_CELL_COUNT", 3000)
    source, target = encode_pairs(PAIRS)
    assert_same_links(trained.aligner.align_pairs(source, target), trained.links)
    aligner, links = train_aligner(source, target)
    assert list_final_links(links) == list_final_links(trained.links)
    assert aligner.link_counts.sum() == pytest.approx(len(source.sentences.ids), rel=0.05)


def test_overlong_pair_is_aligned_in_segments(trained):
    source = random.Random(0).choices(SOURCES, k=900)
    target = [PREFIXES[0] + LEXICON[word] for word in source]
    assert align_pair(trained.aligner, source, target) == [(i, i) for i in range(900)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pairs", [[], [([], [])], [(["a"], [])], [([], ["b"]), (["a"], [])]])
def test_pairs_with_an_empty_side_have_no_links(trained, pairs):
    aligner, links = train_aligner(*encode_pairs(pairs))
    assert list_final_links(links) == [[]] * len(pairs)
    assert list_final_links(trained.aligner.align_pairs(*encode_pairs(pairs))) == [[]] * len(pairs)
    assert align_pair(aligner, ["amen"], ["amen"]) == [(0, 0)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "word", ["", "\0" * 5, "\u0301", "x" * 300, "12345678", "😀" * 4, "한국어"]
)
def test_any_string_is_a_valid_word(word):
    links = train_aligner(*encode_pairs([([word], [word])] * 3)).links
    assert list_final_links(links) == [[(0, 0)]] * 3


def test_unequal_sentence_counts_are_rejected():
    with pytest.raises(ValueError, match="source has 1 sentences, but target has 2"):
        train_aligner(TokenizedText.from_tokens(["a"]), TokenizedText.from_tokens(["a", "b"]))
