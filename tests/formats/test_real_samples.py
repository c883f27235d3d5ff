"""The 24 sample files, against the readings that their README lists."""

import os
from pathlib import Path

import pytest

from fewglot.errors import UserError
from fewglot.formats.conversion import convert_files
from fewglot.formats.selection import read_aligned_units, read_units, read_word_pairs

DATA = Path(os.environ.get("FEWGLOT_DATA", Path(__file__).parents[3] / "shared" / "data"))
SAMPLES = DATA / "formats"
pytestmark = pytest.mark.skipif(not SAMPLES.exists(), reason="no formats/ in FEWGLOT_DATA")


@pytest.mark.parametrize(
    ("name", "count", "start", "end"),
    [
        ("habakkuk-eng", 56, "This is the burden", "in a vision:"),
        ("habakkuk-fra", 56, "Oracle révélé", "le prophète."),
        ("esther-cmn", 165, "亚哈随鲁作王，从印度", "二十七省。"),
        ("titus-grc", 46, "Παῦλος, δοῦλος Θεοῦ, ἀπόστολος δὲἸησοῦ", "εὐσέβειαν"),
    ],
)
def test_books(name, count, start, end):
    texts = [text for _, text in read_units(SAMPLES / "usfm" / f"{name}.usfm")]
    assert len(texts) == count
    assert texts[0].startswith(start)
    assert texts[0].endswith(end)
    assert set("\\|*").isdisjoint("".join(texts))


@pytest.mark.parametrize(
    ("name", "languages", "count", "source_end", "target_end"),
    [
        ("tmx/tico19-en-lg.tmx.xz", "en lg", 3071, "going on?", "bbanga ki?"),
        ("tmx/omegat-en-fr.tmx", "en fr", 25, "cannot fly.", "pas voler."),
        ("tmx/trados-utf16.tmx", "en fr", 11, "&lt; body text", "&lt; bXdy tXxt"),
        ("flextext/kalamang.flextext.xz", "kgv en", 9, "Kara gonggungnin.", "call you."),
        ("flextext/chitimacha.xml", "ctm en", 48, "hi hokmiʔiˊ.", "his brothers."),
        ("flextext/cofan.xml", "con es", 7, "a'ija canse'fa.", ""),
        ("flextext/one-phrase.flextext", "ext en", 1, "analyzed text.", "studied words."),
        ("eaf/chatino.eaf", "ctp en", 12, "yu24 re2", "So this man says"),
        ("eaf/turkish.eaf", "tr en", 9, "eve geldim", "home running"),
        ("eaf/cofan.eaf.xz", "con english", 160, "tsun'jen kuke kundase'pa ma", "a hare."),
        ("eaf/cofan.eaf.xz", "con es#Español", 161, "kundase'pa ma", "de conejo"),
        ("toolbox/wersing-lexicon.sfm.xz", "kvw en", 1423, "a-", "2SG"),
        ("toolbox/daakaka-examples.sfm.xz", "bpa en#ft", 6995, "abwilyep", "a sorcerer"),
        ("toolbox/pemon-text.txt", "aoc es#ft", 2, "tok nekama neke", "propio comienzo."),
        ("toolbox/pemon-shoebox-cp1252.db", "aoc#t de", 7, "eseporü'pö", "einander."),
        ("lift/biatah-wesay.lift.xz", "bth en", 2686, "abit", "carrying basket"),
        ("lift/apalai-flex.lift", "apy en", 136, "kae", "high"),
        ("lift/qaa-flex.lift", "qaa en", 170, "sasia", "day|daylight"),
        ("xlsx/bena.xlsx", "kanamalenga en#CONCEPT", 301, "liːho", "eye"),
        ("xlsx/chapacuran.xlsx", "wari en#Meaning", 285, "wataʔ", "I"),
        ("xlsx/enggano.xlsx", "eno#form english", 62, "foeroeroe", "hair"),
    ],
)
@pytest.mark.slow
def test_multilingual_files(name, languages, count, source_end, target_end):
    requests = (request.partition("#") for request in languages.split())
    files = {language: f"{SAMPLES / name}{mark}{column}" for language, mark, column in requests}
    units = list(read_aligned_units(files, "cp1252" if "cp1252" in name else "utf-8"))
    source, target = units[0].texts.values()
    assert len(units) == count
    assert source.endswith(source_end)
    assert target.endswith(target_end)


@pytest.mark.slow
def test_ambiguous_tier_lists_the_choices():
    with pytest.raises(UserError, match=r"Choices: A'ingae .*; English .*; Español"):
        read_aligned_units(dict.fromkeys(["con", "spa"], SAMPLES / "eaf/cofan.eaf.xz"))


def test_lexicon_survives_conversion_to_lift(tmp_path):
    original = SAMPLES / "lift/qaa-flex.lift"
    assert convert_files(original, tmp_path / "a.lift").unit_count == 177
    assert read_word_pairs(tmp_path / "a.lift", "qaa", "en") == read_word_pairs(
        original, "qaa", "en"
    )
