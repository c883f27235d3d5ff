"""Inference with a trained parser, on raw text and CoNLL-U."""

import re
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import fewglot
from fewglot import UserError
from fewglot.data.sentence import DEPREL, HEAD, UPOS
from fewglot.formats.conllu import read_conllu
from fewglot.parse.reading import ParserInput
from fewglot.parse.tokenizer import Tokenizer
from fewglot.text.tokenization import normalize_line

RAW_TEXT = "The girl buys a (red) book. Three boys see it!\n\nhttp://a.org/b?c ha'u ọ̀rọ̀ 3.5%\n# one"


def serialize_sentences(sentences):
    return "".join(map(str, sentences))


def read_text(text):
    """Return the sentences of the CoNLL-U `text`. The reader rejects cycles."""
    return list(read_conllu(text.split("\n"), "output"))


def assert_trees(sentences):
    for sentence in read_text(serialize_sentences(sentences)):
        assert sentence.heads.count(0) == 1 and -1 not in sentence.heads
        assert [label == "root" for label in sentence.labels] == [
            head == 0 for head in sentence.heads
        ]


def blank_columns(text, columns=(UPOS, HEAD, DEPREL)):
    return serialize_sentences(
        sentence.replace_columns(dict.fromkeys(columns, ["_"] * len(sentence)))
        for sentence in read_text(text)
    )


@pytest.mark.slow
def test_both_decoders_learn_the_demo_grammar(any_parser, gold_files):
    scores = any_parser.evaluate({"en": gold_files["en"]})
    assert any_parser.verdict.worked and scores["las"] > 95 and scores["upos"] > 95
    assert scores["calibration_error"] < 5
    assert "obl:lmod" in serialize_sentences(any_parser.stream(gold_files["en"]))


def test_only_predicted_columns_change_and_their_input_values_are_ignored(parser, gold_files):
    multiword_line = "3-4\tboth\t_\t_\t_\t_\t_\t_\t_\t_\n3\t"
    text = (
        gold_files["fr"].read_text("utf-8").replace("\n3\t", f"\n{multiword_line}")
        + "# the end\n\n"
    )
    output = serialize_sentences(parser.parse(text))
    assert blank_columns(output) == blank_columns(text) and output != text
    assert serialize_sentences(parser.parse(blank_columns(text))) == output


def test_parsing_is_batch_invariant(any_parser, gold_files):
    sentences = [sentence.forms for sentence in read_text(gold_files["fr"].read_text("utf-8"))][:12]
    for forms, batched in zip(sentences, any_parser.parse(sentences), strict=True):
        (single,) = any_parser.parse([forms])
        assert single.words == batched.words
        assert single.confidences == pytest.approx(batched.confidences, abs=1e-3)


def test_raw_text_is_segmented_and_normalized(parser):
    first, second, third, fourth = parser.parse(RAW_TEXT)
    assert first.forms == ["The", "girl", "buys", "a", "(", "red", ")", "book", "."]
    assert [word[-1] for word in second.words] == ["_", "_", "_", "SpaceAfter=No", "_"]
    assert third.forms[:3] == ["http://a.org/b?c", "ha'u", unicodedata.normalize("NFC", "ọ̀rọ̀")]
    assert str(fourth).startswith("# sent_id = 4\n# text = # one\n1\t#\t")
    unnormalized = "\ufeff" + unicodedata.normalize("NFD", RAW_TEXT).replace("\n", " \r\n")
    assert serialize_sentences(parser.parse(unnormalized)) == serialize_sentences(
        parser.parse(RAW_TEXT)
    )
    assert parser.parse("") == [] and sum(map(len, parser.parse("a " * 999))) == 999


@given(st.text(" \n.!?,'’\"(#_1aZé\u0301\u200b\u00ad\u2028हि😀。", max_size=40))
def test_raw_text_round_trips_through_forms_and_space_after(text):
    opened = ParserInput.from_lines(text.split("\n"), "text")
    sentences = read_text(serialize_sentences(opened.read_sentences(Tokenizer(), None)))
    spaced = (
        word[1] + " " * (word[-1] == "_") for sentence in sentences for word in sentence.words
    )
    assert "".join(spaced).rstrip(" ") == " ".join(
        filter(None, map(normalize_line, text.split("\n")))
    )


def test_output_passes_udvalidate(parser, gold_files, tmp_path):
    options = {"confidence": True, "least_certain_first": True}
    for text in (RAW_TEXT, gold_files["fr"].read_text("utf-8")):
        (tmp_path / "out.conllu").write_text(
            serialize_sentences(parser.parse(text, **options)), "utf-8"
        )
        command = [Path(sys.executable).with_name("udvalidate"), "--lang", "ud", "--level", "2"]
        result = subprocess.run([*command, tmp_path / "out.conllu"], capture_output=True, text=True)
        assert result.returncode == 0 and "PASSED" in result.stderr, result.stderr


def test_overlong_sentences_and_words_without_subwords_get_trees(any_parser):
    long_sentence = ["the", "girl", "sees", "\u00ad", "x" * 90, "[SEP]"] * 20
    zero_width = "1\t\u200b" + "\t_" * 8
    parsed = any_parser.parse([long_sentence, ["a"]]) + any_parser.parse(zero_width)
    assert [len(sentence) for sentence in parsed] == [120, 1, 1]
    assert_trees(parsed)


@pytest.mark.parametrize(
    ("text", "code", "detail"),
    [
        ("ᏂᎦᏓ ᎠᏂᏴᏫ ᏂᎨᎫᏓᎸᎾ ᎠᎴ the.", "unknown_script", "80% .* aligned vectors"),
        ("我们今天下午一起去图书馆看书 a", "unsegmented_text", "text:1: "),
        ("これは本です。", "unsegmented_text", "text:1: "),
        ("1\tThe\tDET", "invalid_columns", "3 columns"),
        ("1,The,_,_,_,_,0,root,_,_", "invalid_columns", "ten columns with tabs"),
        (Path("a.txt"), "path_instead_of_text", r"a\.txt"),
        ("# c\n1 the _ _ _ _ 0 root _ _", "invalid_columns", "text:2: .* spaces where tabs"),
        (["a string"], "invalid_token_list", "Sentence 1 "),
    ],
)
def test_invalid_input_is_rejected(parser, text, code, detail):
    with pytest.raises(UserError, match=detail) as raised:
        parser.parse(text)
    assert raised.value.code == code


def test_keep_heads_retains_annotated_heads_relations_and_tags(any_parser, gold_files):
    sentences = read_text(blank_columns(gold_files["en"].read_text("utf-8")))
    for sentence in sentences:
        sentence.words[0][UPOS], sentence.words[0][HEAD : DEPREL + 1] = "X", ["3", "new:one"]
        sentence.words[1][DEPREL], sentence.words[3][DEPREL] = "root", "new:two"
    parsed = any_parser.parse(serialize_sentences(sentences), keep_heads=True)
    assert_trees(parsed)
    assert {
        (*sentence.heads[:2], sentence.labels[0], sentence.tags[0], sentence.confidences[0])
        for sentence in parsed
    } == {(3, 0, "new:one", "X", 1.0)}
    assert {sentence.labels[3] for sentence in parsed} == {"new:two"}
    sentences[0].words[2][HEAD] = "0"
    with pytest.raises(UserError, match=r"text:3: .* 2 roots"):
        any_parser.parse(serialize_sentences(sentences), keep_heads=True)


def test_least_certain_first_ranks_unseen_language_first(parser, gold_files):
    text = gold_files["en"].read_text("utf-8") + gold_files["fr"].read_text("utf-8")
    ranked = parser.parse(text, least_certain_first=True)
    assert sorted(map(str, ranked)) == sorted(map(str, parser.parse(text)))
    assert (
        sum(
            blank_columns(str(sentence)) in blank_columns(gold_files["fr"].read_text("utf-8"))
            for sentence in ranked[:20]
        )
        > 17
    )
    with_confidence = serialize_sentences(parser.parse(text, confidence=True))
    assert re.search(r"\tArcConfidence=0\.\d\d\|SpaceAfter=No\n", with_confidence)
    assert serialize_sentences(parser.parse(with_confidence, confidence=True)) == with_confidence
    assert serialize_sentences(parser.parse(with_confidence)) == serialize_sentences(
        parser.parse(text)
    )


def test_stream_reads_one_window_at_a_time(parser, gold_files, monkeypatch, tmp_path):
    expected = serialize_sentences(parser.stream(gold_files["en"]))
    monkeypatch.setattr("fewglot.parse.streams._WINDOW_WORDS", 30)
    assert serialize_sentences(parser.stream(gold_files["en"])) == expected
    assert len(parser.parse("the girl sees the book\n" * 10 + "ᏂᎦᏓ")) == 11
    (tmp_path / "late.conllu").write_text(expected + "broken\n", "utf-8")
    assert len(next(parser.stream(tmp_path / "late.conllu")))


def test_local_encoder_is_copied_and_its_corruption_is_reported(
    train_parser, bert_directory, tmp_path
):
    encoder = shutil.copytree(bert_directory, tmp_path / "encoder")
    expected = serialize_sentences(
        train_parser(directory=tmp_path / "a", encoder=encoder).parse(RAW_TEXT)
    )
    shutil.rmtree(encoder)
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert serialize_sentences(fewglot.load(moved, device="cpu").parse(RAW_TEXT)) == expected
    (moved / "encoder" / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(UserError) as raised:
        fewglot.load(moved)
    assert (raised.value.code, raised.value.path) == ("invalid_encoder", moved / "encoder")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_gpu_output_equals_cpu_output(parser, parser_directory, gold_files):
    on_gpu = fewglot.load(parser_directory, device="cuda")
    assert serialize_sentences(on_gpu.stream(gold_files["en"])) == serialize_sentences(
        parser.stream(gold_files["en"])
    )


def test_skip_matches_sentences_regardless_of_tokenization(parser, tmp_path):
    (tmp_path / "text").write_text("The boy sees a car.\nThe girl buys a hat.\n")
    first, second = parser.stream(tmp_path / "text")
    (tmp_path / "done").write_text(str(first).replace("\tboy\t", "\tlad\t"))
    remaining = parser.stream(tmp_path / "text", skip=[tmp_path / "done"])
    assert list(map(str, remaining)) == [str(second)]
