"""Text gives the same run in every format and as data, and a run keeps its profiles."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewglot
from fewglot.data.documents import Unit
from fewglot.errors import UserError
from fewglot.formats.inputs import read_corpus
from fewglot.formats.parallel import read_bitext, read_translation_data
from fewglot.formats.tmx import write_tmx
from fewglot.formats.xlsx import write_xlsx
from fewglot.text.orthography import resolver

FIXTURES = Path(__file__).parent / "fixtures"


class NAType:
    """Has the class name of `pandas.NA`."""


def write_testament(directory, verses):
    """Write `verses`, lists by language, in each format. Return each format's inputs."""
    languages, inputs = list(verses), {"usfm": {}, "plain": {}}
    for language, texts in verses.items():
        book = [f"\\v {n} {text}\\f + \\ft A note.\\f*\n" for n, text in enumerate(texts, 1)]
        (project := directory / language).mkdir()
        (project / "41MAT.SFM").write_text("\\id MAT\n\\c 1\n\\p\n" + "".join(book), "utf-8")
        (directory / f"{language}.txt").write_text("\n".join(texts), "utf-8")
        inputs["usfm"][language] = project
        inputs["plain"][language] = directory / f"{language}.txt"
    rows = enumerate(zip(*verses.values(), strict=True), 1)
    units = [Unit(f"MAT 1:{n}", dict(zip(languages, row, strict=True))) for n, row in rows]
    write_tmx(directory / "all.tmx", languages, units)
    write_xlsx(directory / "all.xlsx", languages, units)
    inputs["tmx"] = dict.fromkeys(languages, directory / "all.tmx")
    inputs["xlsx"] = {language: f"{directory / 'all.xlsx'}#{language}" for language in languages}
    return inputs | {"data": verses}


def read_profiles(directory):
    return json.loads((directory / "orthography.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def verses(lines):
    return {language: lines[language][:100] for language in ("en", "fr")}


@pytest.fixture
def train_on_pairs(tiny_settings):
    def train_model(output_directory, pairs, settings=None, **options):
        options = {"pairs": pairs, "steps": 1, "device": "cpu", **options}
        settings = tiny_settings | (settings or {})
        return fewglot.train_translator({}, output_directory, settings=settings, **options)

    return train_model


@pytest.mark.slow
def test_every_format_trains_to_identical_weights(verses, tmp_path, train_on_pairs):
    weights = set()
    for name, pairs in write_testament(tmp_path, verses).items():
        train_on_pairs(tmp_path / name, pairs)
        weights.add((tmp_path / name / "model.safetensors").read_bytes())
    assert len(weights) == 1


def test_every_format_gives_the_same_corpus_and_word_separator(verses, tmp_path):
    to_khmer = str.maketrans("abcdefghijklmnopqrstuvwxyz .", "កខគឃងចឆជឈញដឋឌឍណតថទធនបផពភមយ\u200b។")
    khmer = [line.lower().translate(to_khmer) for line in verses["en"]]
    digests = set()
    for texts in write_testament(tmp_path, {"km": khmer, "fr": verses["fr"]}).values():
        corpus = read_corpus(texts["km"], "utf-8", "km")
        digests.add(corpus.digest)
        assert corpus.orthography.word_separator == "\u200b"
        assert read_bitext(texts, "utf-8").orthographies["km"].word_separator == "\u200b"
    assert len(digests) == 1


def test_shift_message_names_the_verse(lines, tmp_path):
    shifted = {"en": lines["en"][:400], "fr": lines["fr"][:200] + lines["fr"][201:401]}
    with pytest.raises(UserError, match=r"shifted from about MAT 1:(19|20)\d "):
        read_bitext(write_testament(tmp_path, shifted)["usfm"], "utf-8")


def test_one_profile_is_estimated_from_raw_text_and_pairs(lines, monkeypatch):
    calls, estimate_profile = [], resolver.estimate_profile

    def record_estimation(*arguments, prefix):
        calls.append(prefix)
        return estimate_profile(*arguments, prefix=prefix)

    monkeypatch.setattr(resolver, "estimate_profile", record_estimation)
    texts = {
        "en": (line.replace(" the ", " th’e ") for line in lines["en"][:300]),
        "fr": iter(lines["fr"][300:600]),
    }
    english = [line.replace(" the ", " th'e ") for line in lines["en"][600:630]]
    french = [f"«{line}»" for line in lines["fr"][600:630]]
    data = read_translation_data(texts, {"en": english, "fr": french}, "utf-8")
    assert sorted(calls) == ["orthography.en.", "orthography.fr."]
    assert [source for source, _ in data.pairs[0].lines] == [s.replace("'", "’") for s in english]
    assert data.corpora["fr"].orthography.quotes == ("«»",)


def test_missing_values_are_empty_lines(verses, caplog):
    english = [None, float("nan"), NAType(), np.float32("nan"), *np.array(verses["en"][4:])]
    bitext = read_bitext({"en": english, "fr": verses["fr"]}, "utf-8")
    assert list(bitext.lines) == list(zip(*verses.values(), strict=True))[4:]
    assert "skipped 4 rows with one side empty" in caplog.text


@pytest.mark.parametrize(
    "text", [["a", 3], ["a", b"b"], [["a"]], [Path("a.txt")], b"a", {"a": "b"}, {"a"}, 3, None]
)
def test_other_values_are_refused(verses, tmp_path, text):
    with pytest.raises(UserError, match="the text given for 'en'") as error:
        fewglot.align({"en": text, "fr": verses["fr"]}, tmp_path / "model")
    assert error.value.code == "invalid_input_type"


@pytest.mark.slow
def test_resuming_and_fine_tuning_keep_the_profile(verses, lines, tmp_path, train_on_pairs):
    model, override = tmp_path / "model", {"orthography.en.final_letters": ":"}
    train_on_pairs(model, verses, override)
    profiles = read_profiles(model)
    assert profiles["en"]["final_letters"] == ":"
    with pytest.raises(UserError, match=r"orthography\.en\.final_letters was : and is now !"):
        train_on_pairs(model, verses, {"orthography.en.final_letters": "!"}, resume=True)
    train_on_pairs(model, verses, override, resume=True, steps=2)
    pairs = {language: [f"«{line}»" for line in lines[language][100:150]] for language in verses}
    fewglot.finetune(model, tmp_path / "tuned", pairs=pairs, steps=1, device="cpu")
    assert read_profiles(model) == read_profiles(tmp_path / "tuned") == profiles


def test_evaluation_accepts_every_format(verses, tmp_path):
    model = fewglot.load(FIXTURES / "format-4/translator", device="cpu")
    inputs = write_testament(tmp_path, {name: texts[:5] for name, texts in verses.items()})
    scores = [model.evaluate(*texts.items(), beam=1) for texts in inputs.values()]
    assert all(score == scores[0] for score in scores)


def test_translation_of_a_series_has_an_empty_line_for_a_missing_value():
    model, line = fewglot.load(FIXTURES / "format-5/translator"), "The girl buys a red car."
    outputs = model.translate(pd.Series([None, line]), "en", "fr")
    assert outputs == ["", "La fille achète une voiture rouge."]
    with pytest.raises(UserError, match="expected a string, not int"):
        model.translate([line, 3], "en", "fr")


def test_translator_inherits_the_profile_of_its_alignment(
    lines, alignment_directory, train_tiny, tmp_path
):
    texts = {"en": [f"«{line}»" for line in lines["en"][:200]], "fr": lines["fr"][200:400]}
    train_tiny(tmp_path / "model", texts=texts, steps=1)
    assert read_profiles(tmp_path / "model")["en"] == read_profiles(alignment_directory)["en"]
    legacy = shutil.copytree(FIXTURES / "format-4/alignment", tmp_path / "legacy")
    with pytest.raises(UserError, match="older version"):
        train_tiny(tmp_path / "other", {"orthography.en.letters": ":"}, alignment=legacy)
