"""Exported review sheets, LIFT dictionaries and interlinear text."""

import csv
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from lxml import etree
from python_calamine import CalamineWorkbook

import fewglot
from fewglot import Alignment, UserError
from fewglot.data.glosses import GlossedLine, GlossedWord
from fewglot.dictionary.contexts import ContextCounts, hash_words
from fewglot.dictionary.decisions import Decision
from fewglot.dictionary.entries import Candidate, Entry
from fewglot.dictionary.workshop.entry_files import _group_forms
from fewglot.dictionary.workshop.review import read_review_sheet
from fewglot.formats.glossed_text import format_columns
from fewglot.formats.selection import read_units, read_word_pairs
from fewglot.formats.writing_systems import make_language_tag
from fewglot.word_alignment.links import CorpusLinks
from fewglot.word_alignment.tokenized import TokenizedText

ROOT = Path(__file__).parents[3]
SCHEMAS = os.environ.get("FEWGLOT_SCHEMAS")
DECISIONS = {
    Decision("en", "xx", "child", "ɖevi", "reject"),
    Decision("en", "xx", "child", "vi", "accept"),
    Decision("en", "xx", "king calls", "ƒuƒoƒo", "accept"),
}
TEXT = 'Hunter sees "river bank", money bank & 12 farmers.\n\nQqq sees dog.\n'


@pytest.fixture(scope="session")
def reviewed_model(pair_files, tmp_path_factory):
    directory = tmp_path_factory.mktemp("reviewed")
    rows = [f"{item.source},{item.target},{item.action}\n" for item in sorted(DECISIONS)]
    (directory / "review.csv").write_text("en,xx,review\n" + "".join(rows))
    return fewglot.align({}, directory / "model", pairs=pair_files, review=directory / "review.csv")


def read_sheet(path):
    with CalamineWorkbook.from_path(path) as workbook:
        return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_sheet_has_counts_and_examples(model_directory, pair_arguments, tmp_path, run_fewglot):
    output = tmp_path / "sheet.xlsx"
    run_fewglot("export", model_directory, "-o", output, "--to", "en", "--pairs", *pair_arguments)
    header, *rows = read_sheet(output)
    assert header[:4] == ["xx", "en", "confidence", "count"]
    _, target, confidence, count, review, *example = next(row for row in rows if row[0] == "avu")
    assert (target, review) == ("dog", "") and confidence > 0.5 and count > 10
    assert "[avu]" in example[0].lower() and "[dog]" in example[1].lower() and example[2].isdigit()


def test_new_sheet_repeats_earlier_decisions(reviewed_model, tmp_path):
    path = reviewed_model.export_dictionary(tmp_path / "sheet.xlsx", "en", "xx", top=1)
    assert set(read_review_sheet(path, ["en", "xx"])) == DECISIONS


def test_edited_sheet_is_never_overwritten(model, tmp_path):
    path = model.export_dictionary(tmp_path / "sheet.xlsx", "en", "xx")
    with pytest.raises(UserError, match="exists"):
        model.export_dictionary(path, "en", "xx")
    model.export_dictionary(path, "xx", "en", overwrite=True)
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = b"saved by a reviewer"
    content = path.read_bytes()
    with pytest.raises(UserError, match="has been edited"):
        model.export_dictionary(path, "en", "xx", overwrite=True)
    assert path.read_bytes() == content


def test_export_has_no_example_with_an_address(model, tmp_path):
    pairs = {"en": ["Dog sees ama@example.org.", "King."], "xx": ["Avu kpɔa sɔ.", "Fi'a."]}
    text = model.export_dictionary(tmp_path / "a.lift", "en", "xx", pairs=pairs).read_text()
    assert "King." in text and "example.org" not in text


def test_other_table_formats_are_refused(model, tmp_path):
    with pytest.raises(UserError, match=r"\.xlsx"):
        model.export_dictionary(tmp_path / "sheet.csv", "en", "xx")
    with pytest.raises(UserError, match="export_dictionary"):
        model.export(tmp_path / "sheet.xlsx")


def test_lift_has_senses_examples_and_variants(model, pair_files, tmp_path):
    options = {"pairs": pair_files, "writing_systems": {"xx": "ee_GH"}}
    path = model.export_dictionary(tmp_path / "a.lift", "xx", "en", **options)
    [entry] = etree.parse(path).xpath("entry[lexical-unit/form[@lang='ee-GH']/text='agbledela']")
    assert entry.findtext("sense/gloss[@lang='en']/text") == "farmer"
    example = entry.find("sense/example")
    lines = {name: file.read_text().split("\n") for name, file in pair_files.items()}
    index = int(example.get("source")) - 1
    assert example.findtext("form/text") == lines["xx"][index]
    assert example.findtext("translation/form/text") == lines["en"][index]
    assert ("nunɔlagã", "high priest") in read_word_pairs(path, "ee-GH", "en")


def make_entry(source, target, stem, target_stem, *, is_accepted=False):
    return Entry.from_candidate(
        (source, target), (stem, target_stem), Candidate(0, 1, 1, is_accepted)
    )


def test_form_with_another_meaning_keeps_its_lift_entry():
    entries = [make_entry("avu", "dog", "avu", "dog"), make_entry("avuwo", "dogs", "avu", "dog")]
    entries.append(make_entry("avuvɔ", "cold", "avu", "cold"))
    entries.append(make_entry("avua", "the dog", "avu", "dog", is_accepted=True))
    variants = {headword: forms for headword, (forms, _) in _group_forms(entries).items()}
    assert variants == {"avu": ["avuwo"], "avuvɔ": [], "avua": []}


def test_lift_ids_survive_a_review(model, reviewed_model, tmp_path):
    def read_ids(alignment, name):
        path = alignment.export_dictionary(tmp_path / name, "en", "xx")
        return {
            (sense.findtext("../lexical-unit/form/text"), sense.findtext("gloss/text")): (
                sense.getparent().get("guid"),
                sense.get("id"),
            )
            for sense in etree.parse(path).iter("sense")
        }

    before, after = read_ids(model, "a.lift"), read_ids(reviewed_model, "b.lift")
    assert before["dog", "avu"] == after["dog", "avu"] and ("child", "ɖevi") not in after
    assert before["child", "ɖevi"][0] == after["child", "vi"][0]
    assert before["child", "ɖevi"][1] != after["child", "vi"][1]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("con-Latn-EC", "con-Latn-EC"), ("ndebele", "qaa-x-ndebele"), ("en-a", "qaa-x-ena-1")],
)
def test_language_tags(name, expected):
    assert make_language_tag(name, 0) == expected


@pytest.mark.skipif(not SCHEMAS, reason="FEWGLOT_SCHEMAS names no directory of schemas")
def test_files_for_flex_match_their_schemas(model, pair_files, tmp_path):
    lift = model.export_dictionary(tmp_path / "a.lift", "xx", "en", pairs=pair_files)
    etree.RelaxNG(file=Path(SCHEMAS, "lift-0.13.rng")).assertValid(etree.parse(lift))
    text = model.gloss_file(pair_files["xx"], tmp_path / "a.flextext", "xx", "en")
    etree.XMLSchema(file=Path(SCHEMAS, "FlexInterlinear.xsd")).assertValid(etree.parse(text))


def list_glosses(model, text, source="en", target="xx"):
    return [word.gloss for line in model.gloss(text, source, target) for word in line.words]


def test_neighbours_select_the_gloss(model):
    glosses = list_glosses(model, ["Dog sees river bank", "Dog sees money bank"])
    assert "kpo" in glosses[3] and "dzraɖoƒe" in glosses[7]


def test_every_spelling_of_the_apostrophe_is_glossed(model):
    assert list_glosses(model, ["Fiʼa", "fi'a", "fi’a"], "xx", "en") == ["king"] * 3


def test_reviewed_words_and_phrases_lead(reviewed_model):
    assert list_glosses(reviewed_model, "King calls child") == ["ƒuƒoƒo", "ƒuƒoƒo", "vi"]


def test_word_without_entries_is_marked_without_a_warning(model, caplog):
    decisions = [
        Decision("en", "xx", *e[:2], "reject") for e in model.lookup("goat", "en", "xx", top=99)
    ]
    rejecting_model = Alignment(model.metadata, model.result, model.lexicon, decisions=decisions)
    assert rejecting_model.gloss("goat", "en", "xx")[0].words[0].basis == "unknown"
    assert not caplog.text


def test_text_in_the_gloss_language_warns(model, parallel_lines, caplog):
    model.gloss(parallel_lines["en"][:5], "xx", "en")
    assert "seems to be in 'en'" in caplog.text


def test_gloss_as_columns(model_directory, write_files, run_fewglot):
    file = write_files(xx=["Nunɔlagã kpɔa “gbɔ̃”, qqq.", "", "Agbledelawo 12"])["xx"]
    assert run_fewglot("gloss", model_directory, file, "--from", "xx", "--to", "en") == [
        *["(1)", "Nunɔlagã     kpɔa  “gbɔ̃”,  qqq.", "high.priest  sees  goat    ???", ""],
        *["(3)", "Agbledelawo  12", "farmer?      12", ""],
    ]


def test_columns_wrap_by_display_width():
    words = [("漢字", "a", 0), ("e\u0331e\u0331", "bbb", 3), ("c", "d", 8)]
    line = GlossedLine("1", "", [GlossedWord(a, b, 1, "entry", offset) for a, b, offset in words])
    assert "".join(format_columns([line], 9)) == "(1)\n漢字  e\u0331e\u0331\na     bbb\n\nc\nd\n\n"


def test_gloss_as_table(model, write_files, tmp_path):
    path = model.gloss_file(write_files(en=[TEXT])["en"], tmp_path / "a.tsv", "en", "xx")
    rows = list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))
    cells = {row["word"]: (row["reference"], row["gloss"], row["basis"]) for row in rows}
    assert cells["Hunter"] == ("1", "adela", "entry") and cells['"'] == ("1", "", "punctuation")
    assert cells["farmers"] == ("1", "agbledela", "stem")
    assert cells["Qqq"] == ("3", "???", "unknown")


def test_flextext_is_read_back(model, write_files, tmp_path):
    path = model.gloss_file(write_files(text=[TEXT])["text"], tmp_path / "a.flextext", "en", "xx")
    lines = TEXT.split("\n")
    assert list(read_units(path, language="en")) == [("text 1", lines[0]), ("text 3", lines[2])]
    glosses = etree.parse(path).xpath("//paragraph[2]//word/item[@type='gls'][@lang='xx']/text()")
    assert glosses == ["kpɔa", "avu"]
    with pytest.raises(UserError, match="is the input"):
        model.gloss_file(path, path, "en", "xx", overwrite=True)


@pytest.mark.parametrize("directory", sorted(ROOT.glob("tests/fixtures/format-[1-5]/alignment*")))
def test_released_alignments_gloss_by_their_top_entry(directory):
    model = fewglot.load(directory)
    direction = model.languages[:2]
    entries = model.lookup(None, *direction, top=1)[:5]
    expected = [entry.target for entry in entries]
    assert list_glosses(model, [entry.source for entry in entries], *direction) == expected


def test_contexts_omit_private_words_and_single_occurrences():
    source = TokenizedText.from_tokens([["a", "secret"], ["a", "secret"], ["a", "once"]])
    target = TokenizedText.from_tokens([["x"]] * 3)
    zeros, ones = np.zeros(3, int), np.ones(3)
    links = CorpusLinks.from_unsorted(3, [np.arange(3), zeros, zeros, ones, ones])
    counts, _ = ContextCounts.from_links([source, target], links, [[0, 2], [0]])
    windows = np.stack([hash_words(["", "", "a", word, ""]) for word in ("secret", "once")])
    assert counts.get_counts(windows, hash_words("xx")).tolist() == [[3, 3, 0, 3]] * 2
