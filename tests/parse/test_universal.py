"""The packaged parser. Its encoder is a download of 1.1 GB."""

import pytest

import fewglot
from fewglot.cli.app import run_command
from fewglot.parse import UNIVERSAL_PARSER_DIRECTORY


@pytest.fixture(scope="module")
def universal_parser():
    try:
        return fewglot.load("universal")
    except fewglot.UserError as error:
        if error.code not in ("download_failed", "incomplete_download"):
            raise
        pytest.skip(str(error))


def test_packaged_parser_is_small_and_has_a_model_card():
    assert sum(file.stat().st_size for file in UNIVERSAL_PARSER_DIRECTORY.iterdir()) < 15e6
    assert "CC BY-SA 4.0" in (UNIVERSAL_PARSER_DIRECTORY / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("She doesn't like the book.", "4 nsubj 4 aux 4 advmod 0 root 6 det 4 obj 4 punct"),
        ("L'enfant mange une pomme.", "2 det 3 nsubj 0 root 5 det 3 obj 3 punct"),
        ("Der Hund hat einen Ball gefunden.", "2 det 6 nsubj 6 aux 5 det 6 obj 0 root 6 punct"),
        ("Vanha mies lukee kirjaa.", "2 amod 3 nsubj 0 root 3 obj 3 punct"),
    ],
)
@pytest.mark.slow
def test_seen_and_unseen_languages_are_parsed(universal_parser, text, tree):
    (sentence,) = universal_parser.parse(text)
    assert " ".join(map("{} {}".format, sentence.heads, sentence.labels, strict=True)) == tree


@pytest.mark.parametrize("text", ["ᏂᎦᏓ ᎠᏂᏴᏫ ᏂᎨᎫᏓᎸᎾ", "ⴰⵣⵓⵍ ⴼⵍⵍⴰⵡⵏ", "ߒߞߏ ߞߊ߲"])
def test_scripts_unknown_to_the_encoder_are_rejected(universal_parser, text):
    with pytest.raises(fewglot.UserError, match="100%") as raised:
        universal_parser.parse(text)
    assert raised.value.code == "unknown_script"


def test_apostrophe_variant_is_written_back_and_parsed_alike(universal_parser):
    original, variant = (universal_parser.parse(f"Il court sur l{mark}herbe.")[0] for mark in "'ʼ")
    assert variant.forms[3] == "lʼ" and variant.text == "Il court sur lʼherbe."
    assert (variant.heads, variant.confidences) == (original.heads, original.confidences)


@pytest.mark.slow
def test_parse_command_resolves_the_name_universal(universal_parser, tmp_path, capsys):
    (tmp_path / "text").write_text("A dog barks.", "utf-8")
    assert run_command(["parse", "universal", str(tmp_path / "text")]) == 0
    assert capsys.readouterr().out == str(universal_parser.parse("A dog barks.")[0])
