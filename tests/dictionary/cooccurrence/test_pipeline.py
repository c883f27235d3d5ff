import random

import numpy as np
import pytest
from scipy import sparse

import fewglot
from fewglot.data.corpus import build_corpus
from fewglot.data.ragged import RaggedIds
from fewglot.data.vocabulary import Vocabulary
from fewglot.demo import vocabulary
from fewglot.dictionary.cooccurrence import contexts
from fewglot.dictionary.cooccurrence.contexts import ContextView, count_cooccurrences
from fewglot.dictionary.cooccurrence.links import find_row_top_k
from fewglot.dictionary.cooccurrence.pipeline import align_corpora
from fewglot.dictionary.cooccurrence.ranking import WordFeatures, rank_candidates
from fewglot.dictionary.cooccurrence.spelling import (
    SpellingSimilarity,
    compute_stem_similarity,
    learn_transliteration,
)
from fewglot.dictionary.settings import AlignSettings
from fewglot.text.tokenization import strip_diacritics

pytestmark = pytest.mark.slow

WORDS = (
    vocabulary.ANIMATE_NOUNS
    | vocabulary.INANIMATE_NOUNS
    | vocabulary.ANIMATE_ADJECTIVES
    | vocabulary.INANIMATE_ADJECTIVES
    | vocabulary.VERBS
)
CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyzéè", "абцдефгхийклмнопщрстувшжызэё")


def compute_precision(alignment, source, target, transliterate=str):
    """Return the fraction of `WORDS` whose top translation is a form of the correct word."""
    hits = [
        entry.target.lower().startswith(
            tuple(transliterate(form.lower()) for form in forms[target][:4] if len(form) > 1)
        )
        for forms in WORDS.values()
        for entry in alignment.lookup(forms[source][0], source, target, top=1)
    ]
    return sum(hits) / len(WORDS)


@pytest.mark.parametrize("direction", [("en", "fr"), ("en", "de"), ("fr", "en"), ("fr", "de")])
def test_demo_dictionary_is_induced(alignment_directory, direction):
    alignment = fewglot.load(alignment_directory)
    assert alignment.verdict.worked
    assert compute_precision(alignment, *direction) >= 0.8


def test_languages_in_different_scripts_are_aligned(texts, tmp_path):
    cyrillic_file = tmp_path / "fr.txt"
    cyrillic_file.write_text(texts["fr"].read_text("utf-8").lower().translate(CYRILLIC), "utf-8")
    alignment = fewglot.align({"en": texts["en"], "fr": cyrillic_file}, tmp_path / "model")
    assert compute_precision(alignment, "en", "fr", lambda word: word.translate(CYRILLIC)) >= 0.8


def test_unrelated_text_fails_the_verdict(texts, tmp_path):
    rng = random.Random(0)
    words = ["".join(rng.choices("ptkmnaiu", k=6)) for _ in range(150)]
    weights = [1 / rank for rank in range(1, 151)]
    lines = (" ".join(rng.choices(words, weights, k=9)) for _ in range(3_000))
    (tmp_path / "xx").write_text("\n".join(lines))
    verdict = fewglot.align({"en": texts["en"], "xx": tmp_path / "xx"}, tmp_path / "model").verdict
    assert not verdict.worked
    assert "en-xx" in verdict.reasons[0]


def test_result_is_independent_of_additional_languages(pair, alignment_directory, tmp_path):
    bilingual, trilingual = fewglot.align(pair, tmp_path), fewglot.load(alignment_directory)
    assert np.array_equal(bilingual.vectors["fr"].matrix, trilingual.vectors["fr"].matrix)
    assert bilingual.lookup(None, "fr", "en") == trilingual.lookup(None, "fr", "en")


def test_shuffled_text_fails_the_verdict_despite_identical_spelling(texts):
    text = texts["en"].read_text("utf-8")
    words = text.split()
    random.Random(0).shuffle(words)
    # `fewglot.align` would reject these texts as the same language.
    corpora = {"en": build_corpus(text.splitlines()), "xx": build_corpus([" ".join(words)])}
    assert not align_corpora(corpora, {}, AlignSettings(), 0).build_verdict().worked


def test_seed_words_rank_highly_and_raise_precision_on_a_small_corpus(pair, tmp_path):
    files = {name: tmp_path / name for name in pair}
    for name, file in files.items():
        file.write_bytes(b"\n".join(pair[name].read_bytes().split(b"\n")[:100]))
    rows = [f"{forms['fr'][0]};{forms['en'][0]}" for forms in list(WORDS.values())[::3]]
    (tmp_path / "list.csv").write_text("\n".join([*rows, "jardin;boat"]), "utf-8")
    options = {"recipe": "no-spelling", "overwrite": True}
    unseeded = fewglot.align(files, tmp_path / "model", **options)
    seeded = fewglot.align(
        files, tmp_path / "model", seed_words={"fr": tmp_path / "list.csv"}, **options
    )
    assert compute_precision(seeded, "en", "fr") > max(
        0.5, compute_precision(unseeded, "en", "fr") + 0.2
    )
    assert "jardin" in [entry.target for entry in seeded.lookup("boat", "en", "fr", top=2)]


def test_correct_entries_have_higher_confidence_than_incorrect_ones(alignment_directory):
    alignment, scores = fewglot.load(alignment_directory), {True: [], False: []}
    for forms in (vocabulary.ANIMATE_NOUNS | vocabulary.INANIMATE_NOUNS).values():
        for entry in alignment.lookup(forms["en"][0], "en", "fr", top=3):
            scores[entry.target.startswith(forms["fr"][0][:4])].append(entry.score)
    assert np.mean(np.greater.outer(scores[True], scores[False])) > 0.9


def test_vectors_are_independent_of_the_word_batch_size(pair, tmp_path, monkeypatch):
    options = {"settings": {"context_words": 90}, "overwrite": True}
    unbatched = fewglot.align(pair, tmp_path, **options)
    assert compute_precision(unbatched, "en", "fr") >= 0.7
    monkeypatch.setattr(contexts, "_WORD_BATCH_SIZE", 7)
    batched = fewglot.align(pair, tmp_path, **options)
    assert np.allclose(unbatched.vectors["fr"].matrix, batched.vectors["fr"].matrix, atol=1e-4)


def test_cooccurrence_counts_match_a_reference_loop():
    rng = random.Random(0)
    sentences = [rng.choices(range(9), k=rng.randrange(7)) for _ in range(50)]
    view, word_ids = ContextView({-2: 0.5, 1: 1.0, 3: 0.25}, 4, False, 1, 1), [6, 0, 3]
    expected = np.zeros((9, 4))
    for sentence in sentences:
        for i, word in enumerate(sentence):
            for j, context in enumerate(sentence):
                if context < 4 and word != context:
                    expected[word, context] += view.offsets.get(j - i, 0)
    chunks = map(RaggedIds.from_lists, (sentences[:20], sentences[20:]))
    (counts,) = count_cooccurrences(chunks, np.array(word_ids), [view], strides=np.ones(3, int))
    assert np.array_equal(counts, expected[word_ids])


@pytest.mark.parametrize(
    ("word", "cognate", "expected_id"), [("a", "à", 0), ("nation", "nation", 1)]
)
def test_spelling_outweighs_a_small_context_margin_except_for_short_words(
    word, cognate, expected_id
):
    def build_features(words, rows):
        return WordFeatures.from_vocabulary(
            np.array(rows, np.float32), Vocabulary(words, [900] * 2), compute_stem_similarity(words)
        )

    sources, targets = [word, "zzzz"], ["u" * len(word), cognate]
    features = (
        build_features(sources, [[1, 0, 0], [0, 0, 1]]),
        build_features(targets, [[1, 0, 0], [0.8, 0.6, 0]]),
    )
    spelling = SpellingSimilarity.from_words(sources, list(map(strip_diacritics, targets)))
    forward, _ = rank_candidates(*features, spelling, 0.25, sparse.csr_array((2, 2)))
    assert forward.ids[0, 0] == expected_id


def test_spelling_similarity_ignores_diacritics_and_chance_overlap():
    spelling = SpellingSimilarity.from_words(
        [strip_diacritics("café"), "dog"], [strip_diacritics("Cafe"), "cafes", "chien"]
    )
    similarity = spelling.compute_matrix().toarray()
    assert similarity[0, 0] > similarity[0, 1] > 0
    assert not similarity[1].any()
    assert np.allclose(spelling.score_pairs(*np.indices((2, 3)).reshape(2, -1)), similarity.ravel())
    assert [side[0] for side in spelling.find_similar_pairs()] == [0, 0]


def test_transliteration_is_learned_only_from_loanwords():
    rng = random.Random(0)
    anchor_words, unrelated_words = (
        ["".join(rng.choices("abdeklmnost", k=6)) for _ in range(600)] for _ in "12"
    )
    links = sparse.csr_array(2 * sparse.eye_array(600))
    other_words = [word.translate(CYRILLIC) for word in anchor_words[:120] + unrelated_words[120:]]
    assert (
        other_words[0].translate(learn_transliteration(anchor_words, other_words, links))
        == anchor_words[0]
    )
    assert not learn_transliteration(anchor_words[120:], other_words[120:], links[120:, 120:])
    assert not learn_transliteration(anchor_words, unrelated_words, links)


def test_sparse_row_top_k_matches_a_full_sort():
    dense = np.random.default_rng(0).integers(-3, 4, (40, 6)) * (np.arange(40) % 7 > 0)[:, None]
    top_k = find_row_top_k(sparse.csr_array(dense.astype(np.float32)), 4)
    for row, ids in zip(dense, top_k.ids, strict=True):
        expected = sorted(np.flatnonzero(row), key=lambda i: -row[i])
        assert ids.tolist() == [*expected, -1, -1, -1, -1][:4]


def test_only_inflected_forms_have_high_stem_similarity():
    similarity = compute_stem_similarity(
        ["verte", "1000", "vert", "vertical", "10000", "noir"]
    ).toarray()
    assert np.argwhere(similarity > 0.5).tolist() == [[0, 2], [2, 0]]


def test_seed_target_remains_a_candidate_for_other_words(pair, tmp_path):
    (tmp_path / "list").write_text("hat,clé\nboat,bateau\nhouse,maison\n", "utf-8")
    model = fewglot.align(pair, tmp_path / "model", seed_words={"fr": tmp_path / "list"})
    assert [entry.target for entry in model.lookup(["hat", "key"], "en", "fr", top=1)] == [
        "clé",
        "clé",
    ]
