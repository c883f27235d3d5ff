import pytest

from fewglot.text.orthography import estimate_legacy_profile

NOUNS = ["arbre", "ami", "eau", "homme", "hiver", "orange", "usine", "oiseau", "école"]
FRENCH = [f'Un {noun} voit l\'{noun} (vite), et dit "oui" ou « non » !' for noun in NOUNS]


def test_a_clitic_is_split_off_but_a_glottal_stop_is_not():
    writing = estimate_legacy_profile([*FRENCH, "Ha'u aujourd'hui."])
    assert writing.tokenize("L’ami ha'u aujourd'hui") == [
        "L’",
        "ami",
        "ha'u",
        "aujourd'hui",
    ]


def test_a_suffix_clitic_is_split_off():
    writing = estimate_legacy_profile([f"The {noun} and the {noun}'s." for noun in NOUNS])
    assert writing.tokenize("Kim's don't") == ["Kim", "'s", "don't"]


@pytest.mark.parametrize(
    "corpus", [FRENCH, ["¿Qué dice? Dice «no», y: «sí»."], ["all , spaced ( out ) ."]]
)
def test_joining_restores_the_spacing_of_the_corpus(corpus):
    writing = estimate_legacy_profile(corpus)
    assert [writing.detokenize(writing.tokenize(sentence)) for sentence in corpus] == corpus


def test_the_use_of_capitals_is_learned():
    english = estimate_legacy_profile(["The dog saw a cat in the middle of our old town, Oslo."])
    german = estimate_legacy_profile(["Der Hund sah eine Katze."])
    assert english.starts_with_capital and english.capitals_mark_names
    assert german.starts_with_capital and not german.capitals_mark_names
    assert not estimate_legacy_profile(["the dog ran"]).starts_with_capital
