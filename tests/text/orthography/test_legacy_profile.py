"""Version 1 keeps the behaviour of release 0.4.0, faults included."""

from fewglot.text.orthography import OrthographyProfile, estimate_legacy_profile
from fewglot.text.orthography.clitics import CliticSplitter

WRITING = {
    "clitics": {"'s": "left", "l'": "right"},
    "marks": {'"': "in turn", "!": "neither", "'": "left"},
    "starts_with_capital": True,
    "capitals_mark_names": False,
}
PROFILE = OrthographyProfile.from_legacy_writing(WRITING)


def test_tokens_and_keys_are_unchanged():
    line = "L’ami lʼami l'ami's sleeps.The {x} ka꞉ Gar\xadten ལ་ང"
    assert PROFILE.normalize(line) == line
    assert "|".join(PROFILE.tokenize(line)) == (
        "L’|ami|lʼami|l'|ami's|sleeps.The|{|x|}|ka|꞉|Gar\xadten|ལ|་|ང"
    )
    assert [PROFILE.fold_case(word) for word in ("İ’I", "Aʼb", "A`b")] == ["i'i", "aʼb", "a`b"]
    assert PROFILE.capitalize("ʻike") == "ʻike"


def test_sentences_and_spacing_are_unchanged():
    assert PROFILE.split_sentences('»A b.« C d; "Why?" Mary') == ['»A b.« C d; "Why?"', "Mary"]
    assert PROFILE.detokenize(["L’", "ami", '"', "a", '"', "!", "(", "b", "’"]) == 'L’ami "a" ! (b’'


def test_estimation_is_unchanged():
    nouns = ["arbre", "ami", "eau", "homme", "hiver", "orange", "usine", "oiseau"]
    profile = estimate_legacy_profile([f'Un {noun} voit l\'{noun} "oui" !' for noun in nouns])
    assert profile == OrthographyProfile(
        version=1,
        clitics={"l'": "right"},
        marks={"!": "neither", '"': "in turn"},
        starts_with_capital=True,
        capitals_mark_names=True,
    )


def test_a_treebank_splitter_detaches_clitics_repeatedly():
    splitter = CliticSplitter(["l'"], ["n't", "'ve", "'s"], PROFILE.fold_case, is_recursive=True)
    tokens = splitter.split_tokens(["Couldn’t've", "l'ami's", "'s", "l'"])
    assert tokens == ["Could", "n’t", "'ve", "l'", "ami", "'s", "'s", "l'"]
    assert len(splitter.split_tokens(["a" + "'s" * 5_000])) == 5_001
