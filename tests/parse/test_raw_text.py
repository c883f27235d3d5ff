"""Tokenization of the parser's input with orthography profiles, and its file formats."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewglot
from fewglot.formats.conllu import read_conllu
from fewglot.parse import UNIVERSAL_PARSER_DIRECTORY
from fewglot.parse.clitics import Clitics
from fewglot.parse.model.vocabulary import ParserVocabulary
from fewglot.parse.reading import SAMPLE_CHARACTER_COUNT, ParserInput, check_first_sentences
from fewglot.parse.tokenizer import Tokenizer
from fewglot.parse.unlabeled_inputs import open_unlabeled
from fewglot.storage.directory import ModelDirectory
from fewglot.text.orthography import DEFAULT_PROFILE
from fewglot.text.orthography.characters import IGNORABLE

UNIVERSAL = ParserVocabulary.from_directory(
    ModelDirectory(UNIVERSAL_PARSER_DIRECTORY)
).build_tokenizer()
STEMS = ["".join(letters) for letters in itertools.product("kqmwx", "aeiou", "bjt", "aiu")]
GLOTTAL_LINES = [f"Kuwar ri tz'i' {stem}' ruk {stem}n pa ja." for stem in STEMS * 2]
USFM = (
    "\\id MRK\n\\c 1\n\\p\n\\v 1 The boy sees\\f + \\ft note\\f* a car.\n\\v 2 Go home. Sit down.\n"
)


def read_text(lines, tokenizer=UNIVERSAL, language=None):
    return ParserInput.from_lines(lines, "text").read_sentences(tokenizer, language)


def format_tokens(text, tokenizer=UNIVERSAL, language=None):
    return "‖".join("·".join(s.forms) for s in read_text([text], tokenizer, language))


def get_ids(sentences):
    return [s.non_word_lines[0][1].removeprefix("# sent_id = ") for s in sentences]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ka꞉la꞉ ꞊gba", "ka꞉la꞉·꞊gba"),
        ("הילד\u200f קורא ספר.\u200f הכלב ישן.", "הילד·קורא·ספר·.‖הכלב·ישן·."),
        ("The dog sleeps.The cat eats.", "The·dog·sleeps·.‖The·cat·eats·."),
        ("See example.com for 3.5 U.S. miles", "See·example.com·for·3.5·U.S·.·miles"),
        ("»Der Hund schläft.« Die Katze frisst.", "»·Der·Hund·schläft·.·«‖Die·Katze·frisst·."),
        ('"Where is the dog?" Mary asked.', '"·Where·is·the·dog·?·"·Mary·asked·.'),
        ("Πού είναι ο σκύλος; Η γάτα κοιμάται.", "Πού·είναι·ο·σκύλος·;‖Η·γάτα·κοιμάται·."),
        ("Շունը քնում է: Կատուն ուտում է:", "Շունը·քնում·է·:‖Կատուն·ուտում·է·:"),
        ("ልጁ ሄደ፡፡ እናቱ ሠራች፡፡", "ልጁ·ሄደ·፡፡‖እናቱ·ሠራች·፡፡"),
        ("ཁོ འགྲོ ། མོ འགྲོ །", "ཁོ·འགྲོ·།‖མོ·འགྲོ·།"),
        ("It sleeps; The cat: Tom", "It·sleeps·;·The·cat·:·Tom"),
        ("ძაღლს სძინავს. კატა NASA-ში ცხოვრობს.", "ძაღლს·სძინავს·.‖კატა·NASA-ში·ცხოვრობს·."),
        ("Un hom\xadme court sur lʼherbe.", "Un·hom\xadme·court·sur·lʼ·herbe·."),
    ],
)
def test_universal_parser_splits_sentences_and_tokens(text, expected):
    assert format_tokens(text) == expected


def test_parser_without_profiles_keeps_version_1():
    tokenizer = Tokenizer(UNIVERSAL.clitics)
    assert format_tokens("It sleeps.The ka꞉la", tokenizer) == "It·sleeps.The·ka·꞉·la"
    assert next(read_text(GLOTTAL_LINES, tokenizer)).forms[2:4] == ["tz'i", "'"]
    assert tokenizer.normalize_forms(["lʼ", "hom\xadme"], "fr") == ["lʼ", "hom\xadme"]


@pytest.mark.parametrize("language", ["fr", None])
def test_encoder_reads_normalized_forms(language):
    forms = ["’", "Un", "hom\xadme", "sur", "lʼ", "herbe", "aujourd’hui", "\xad"]
    expected = ["’", "Un", "homme", "sur", "l'", "herbe", "aujourd'hui", "\xad"]
    assert UNIVERSAL.normalize_forms(forms, language) == expected


@pytest.mark.parametrize("language", ["quc", None])
def test_profile_is_estimated_from_a_long_input_only(language):
    assert next(read_text(GLOTTAL_LINES, language=language)).forms[2] == "tz'i'"
    assert next(read_text(GLOTTAL_LINES[:5], language=language)).forms[2] == "tz'i"


def test_saved_profile_takes_precedence_over_the_input():
    assert next(read_text(GLOTTAL_LINES, language="ru")).forms[2] == "tz'i"


def test_estimation_reads_a_bounded_sample():
    line, counter = "word " * 200, itertools.count()
    next(read_text(line for _ in counter))
    assert next(counter) <= SAMPLE_CHARACTER_COUNT / len(line) + 1


@given(st.text(" \n.!?,'’ʼ\"(#1aZé\u200b\xad\u200f፡😀。", max_size=40))
def test_forms_hold_the_characters_of_the_input(text):
    def strip_text(value):
        return DEFAULT_PROFILE.normalize(IGNORABLE.sub("", value).replace("፡", "x")).replace(
            " ", ""
        )

    sentences = list(read_text(text.split("\n")))
    assert strip_text(" ".join(s.text for s in sentences)) == strip_text(text)
    assert all(form and " " not in form for s in sentences for form in s.forms)


@pytest.mark.parametrize("profiles", [{}, {"a": DEFAULT_PROFILE}])
def test_treebank_clitics_apply_only_to_their_language(profiles):
    words = [("do", "SpaceAfter=No"), ("n't", "_"), ("l'", "SpaceAfter=No"), ("eau", "_")]
    rows = [f"{i}\t{form}" + "\t_" * 7 + f"\t{misc}" for i, (form, misc) in enumerate(words, 1)]
    trees = list(read_conllu([*rows, ""] * 5, "file"))
    assert trees[0].text == "don't l'eau"
    tokenizer = Tokenizer({"a": Clitics.from_sentences(trees, str.lower)}, profiles)
    for language in ("a", None):
        actual = format_tokens("Don’t l'air ha'u n't", tokenizer, language)
        assert actual == "Do·n’t·l'·air·ha'u·n't"
    assert format_tokens("don't", tokenizer, "b") == "don't"
    assert format_tokens("in l'aan", tokenizer) == "in·l'aan"


def test_sentence_ids_are_unique_and_have_no_spaces():
    units = [(unit_id, "Go") for unit_id in ("a b", "a/b", "a_b~2", "a b", "")]
    sentences = ParserInput("text", units=iter(units)).read_sentences(UNIVERSAL, "en")
    assert get_ids(sentences) == ["a_b", "a_b~2", "a_b~2~2", "a_b~3", "5"]


def test_column_is_selected_by_language_or_name(tmp_path):
    path = tmp_path / "table.tsv"
    path.write_text("en\tfr\nthe dog\tle chien\n")
    for file, language in [(path, "fr"), (f"{path}#fr", None)]:
        check_first_sentences(type(path)(file), "utf-8", language)
        sentences = ParserInput.from_file(file, "utf-8", language).read_sentences(UNIVERSAL, None)
        assert [sentence.text for sentence in sentences] == ["le chien"]
    with pytest.raises(fewglot.UserError, match="fr"):
        check_first_sentences(path, "utf-8")


def test_unlabeled_list_is_files_or_lines(tmp_path):
    (tmp_path / "first").write_text("One dog.\n")
    (tmp_path / "book.usfm").write_text(USFM)

    def read_texts(source):
        _, inputs = open_unlabeled(source, "en", "utf-8", 5)
        return [s.text for opened in inputs for s in opened.read_sentences(UNIVERSAL, "en")]

    files = [str(tmp_path / "first"), tmp_path / "book.usfm"]
    assert read_texts(files)[:2] == ["One dog.", "The boy sees a car."]
    lines = ["One dog.", None, ".", float("nan"), "See a.txt"]
    assert read_texts(lines) == read_texts(iter(lines)) == ["One dog.", ".", "See a.txt"]
    with pytest.raises(fewglot.UserError, match="missing"):
        read_texts([*files, str(tmp_path / "missing.txt")])


@pytest.mark.slow
def test_profiles_are_learned_overridden_saved_and_inherited(train_parser, tmp_path):
    settings = {"orthography.en.abbreviations": "Prof", "orthography.en.clitics": "'ll"}
    first = train_parser(settings, tmp_path / "a", unlabeled={"quc": iter(GLOTTAL_LINES)}, steps=1)
    second = train_parser(
        {"orthography.en.letters": ":"}, start=tmp_path / "a", encoder=None, steps=1
    )
    for model in (first, second):
        assert model.parse("ri tz'i' pa", "quc")[0].forms == ["ri", "tz'i'", "pa"]
        (sentence,) = model.parse("Prof. Lind says we’ll go.", "en")
        assert "’ll" in sentence.forms
    assert second.parse("a:b", "en")[0].forms == ["a:b"] != first.parse("a:b", "en")[0].forms
    variant, original = (first.parse(t, "quc")[0] for t in ("ri tzʼiʼ pa", "ri tz'i' pa"))
    assert variant.forms[1] == "tzʼiʼ" and variant.text == "ri tzʼiʼ pa"
    assert variant.confidences == original.confidences
