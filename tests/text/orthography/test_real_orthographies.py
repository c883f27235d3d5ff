import importlib
import os
from pathlib import Path

import pytest
import regex

from fewglot.text.orthography import OrthographyProfile, estimate_profile

ROOT = Path(__file__).parents[3]
DATA = Path(os.environ.get("FEWGLOT_DATA", ROOT.parent / "shared" / "data"))
LINE_COUNT = 300
pytestmark = pytest.mark.skipif(
    not all((DATA / name).exists() for name in ("testament", "ud-low", "captions")),
    reason="FEWGLOT_DATA lacks testament, ud-low or captions",
)


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("orthography")


@pytest.mark.parametrize("language", ["ewe", "luo", "nde", "hlt", "quc", "wol", "quh", "cop"])
@pytest.mark.slow
def test_verses_come_back_and_no_word_is_cut(benchmark, language):
    verses = benchmark.read_lines(DATA / f"testament/{language}/train.{language}.xz", LINE_COUNT)
    profile = estimate_profile(verses)
    assert benchmark.compute_round_trip(profile, verses, True) >= 99.9
    # Matu Chin writes its pronominal proclitics with an apostrophe, and they are split off.
    word = regex.compile(r"[\p{L}\p{M}]+" + (r"(?:'[\p{L}\p{M}]+)*" if language != "hlt" else ""))
    for verse in map(profile.normalize, verses):
        assert word.findall(" ".join(profile.tokenize(verse))) == word.findall(verse)


@pytest.mark.parametrize("treebank", ["bm_crb", "hsb_ufal", "mt_mudt", "yo_ytb"])
@pytest.mark.slow
def test_token_f1_is_at_least_that_of_version_1(benchmark, treebank):
    path = DATA / f"ud-low/{treebank}-ud-test.conllu.xz"
    texts, expected = zip(*benchmark.read_surface_tokens(path), strict=True)
    old_f1, new_f1 = (
        benchmark.compute_token_f1(expected, [benchmark.extract_forms(profile, t) for t in texts])
        for profile in (benchmark.estimate_version_1(texts), estimate_profile(texts))
    )
    assert new_f1 >= old_f1


@pytest.mark.parametrize("language", ["en", "fr", "de"])
def test_captions_keep_their_words(benchmark, language):
    lines = benchmark.read_lines(DATA / f"captions/{language}.xz", LINE_COUNT)
    profile, legacy = estimate_profile(lines), OrthographyProfile(version=1)
    for line in (profile.normalize(line) for line in lines if "&amp;" not in line):
        assert profile.split_words(line) == legacy.split_words(line)
