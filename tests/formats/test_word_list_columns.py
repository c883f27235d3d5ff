"""Annotation columns are never translations, and hand-typed separators work like tabs."""

import pytest

from fewglot import UserError
from fewglot.data.vocabulary import Vocabulary
from fewglot.formats.word_lists import LanguageColumn, read_word_list

SHARED_WORDS = "n v adj noun verb adjective ok x english german topic"
SOURCE_WORDS = f"cat blue dog run kitten animal colour sport pet è:rhar ka: t-shirt {SHARED_WORDS}"
TARGET_WORDS = f"katze blau hund laufen tier farbe haustier sport köter ja nein ma: {SHARED_WORDS}"
PAIRS = [("cat", "katze"), ("blue", "blau"), ("dog", "hund"), ("run", "laufen")]


@pytest.fixture
def read_pairs(tmp_path):
    def read_text(text, target_words=TARGET_WORDS):
        (tmp_path / "list").write_text(text, "utf-8")
        columns = (
            LanguageColumn(language, Vocabulary(words.split(), [1] * len(words.split())))
            for language, words in (("en", SOURCE_WORDS), ("de", target_words))
        )
        return read_word_list(tmp_path / "list", *columns)

    return read_text


def format_rows(template, annotations="- - - -"):
    rows = zip(PAIRS, annotations.split(), strict=True)
    return "".join(template.format(*pair, annotation) + "\n" for pair, annotation in rows)


@pytest.mark.parametrize(
    "annotations",
    [
        "Tier Farbe Haustier Sport",
        "Tier Farbe Tier Sport",
        "noun adjective noun verb",
        "ja x ok nein",
    ],
)
@pytest.mark.parametrize(
    "header",
    [
        "",
        "English,German,Topic\n",
        "Englisch,Deutsch,Thema\n",
        "английский,немецкий,тема\n",
        "English,German,German (notes)\n",
        "English,German,\n",
    ],
)
def test_trailing_annotation_column_is_ignored(read_pairs, header, annotations):
    pairs = read_pairs(header + format_rows("{},{},{}", annotations))
    assert pairs[-4:] == PAIRS and len(pairs) <= 4 + bool(header)


@pytest.mark.parametrize(
    ("header", "template", "annotations"),
    [
        ("English,Topic,German\n", "{0},{2},{1}", "Tier Farbe Haustier Sport"),
        ("Englisch,Thema,Deutsch\n", "{0},{2},{1}", "Tier Farbe Haustier Sport"),
        ("Topic,English,German\n", "{2},{0},{1}", "animal colour pet sport"),
        ("", "{0},{2},{1}", "Tier Farbe Tier Farbe"),
        ("", "{0},{2},{1}", "n adj n v"),
        ("", "{2},{0},{1}", "n adj n v"),
        ("", "{2},{0},{1}", "ok ok x ok"),
    ],
)
def test_leading_annotation_column_is_ignored(read_pairs, header, template, annotations):
    assert read_pairs(header + format_rows(template, annotations)) == PAIRS


def test_topics_do_not_replace_translations_that_are_partly_unknown(read_pairs):
    text = format_rows("{},{},{}", "Tier Farbe Haustier Sport")
    assert read_pairs(text, "katze blau tier farbe haustier sport") == PAIRS


def test_sparse_annotations_are_ignored_with_a_warning(read_pairs, caplog):
    assert read_pairs("cat,Katze,Tier\nblue,blau\ndog,Hund\nrun,laufen\n") == PAIRS
    assert "column 3 is ignored" in caplog.text


def test_list_with_only_annotations_is_rejected(read_pairs):
    with pytest.raises(UserError) as raised:
        read_pairs("English,Topic\ncat,Tier\nblue,Farbe\n", "tier farbe")
    assert raised.value.code == "no_word_pairs"


@pytest.mark.parametrize(
    "header",
    ["en,de,de", "English,German 1,German 2", "English,Deutsch,Synonyms", "kata,arti,arti2"],
)
def test_header_marks_a_second_translation_column(read_pairs, header):
    pairs = read_pairs(f"{header}\ncat,Katze,\ndog,Hund,Köter\n")
    assert pairs[-3:] == [("cat", "katze"), ("dog", "hund"), ("dog", "köter")]


@pytest.mark.parametrize(
    "separator", [": ", " : ", " = ", " - ", " – ", " — ", " → ", " -> ", "：", "\u00a0: "]
)
def test_spaced_separator_is_read_like_a_tab(read_pairs, separator):
    text = format_rows("{}\t{}") + "è:rhar\tHund, Köter\nka:\tma:\nt-shirt (n.)\tdas T-Shirt\n"
    assert read_pairs(text.replace("\t", separator)) == read_pairs(text)
    assert {("è:rhar", "köter"), ("ka:", "ma:")} <= set(read_pairs(text))


@pytest.mark.parametrize("separator", [":", "=", "→"])
def test_unspaced_separator_is_read_like_a_tab(read_pairs, separator):
    assert read_pairs(format_rows(f"{{}}{separator}{{}}")) == PAIRS


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_colon_inside_a_word_is_no_separator(read_pairs, separator):
    text = "è:rhar Hund\nka: Katze\n".replace(" ", separator)
    assert read_pairs(text) == [("è:rhar", "hund"), ("ka:", "katze")]
