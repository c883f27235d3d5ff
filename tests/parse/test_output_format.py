"""The enhanced graph and paragraph boundaries in the parser's CoNLL-U."""

import subprocess
import sys
from pathlib import Path

from fewglot.data.sentence import DEPS, HEAD
from fewglot.formats.conllu import read_conllu
from fewglot.parse.reading import check_first_sentences

ENHANCED_SENTENCE = """\
# sent_id = {}
# text = Boys see cars girls hats
1	Boys	_	NOUN	_	_	2	nsubj	2:nsubj	_
2	see	_	VERB	_	_	0	root	0:root	_
3	cars	_	NOUN	_	_	2	obj	2:obj	_
4	girls	_	NOUN	_	_	2	conj	4.1:nsubj	_
4.1	see	_	VERB	_	_	_	_	2:conj	_
5	hats	_	NOUN	_	_	4	orphan	4.1:obj	_

"""
RAW_TEXT = """\
The boy sees a car.
The girl buys a hat.

The man sees a book.
The boy sees a hat. The girl sees a car.
The man buys a car.
"""


def serialize_sentences(sentences):
    return "".join(map(str, sentences))


def assert_valid_conllu(sentences, directory):
    (directory / "output.conllu").write_text(serialize_sentences(sentences), "utf-8")
    command = [Path(sys.executable).with_name("udvalidate"), "--lang", "ud", "--level", "2"]
    result = subprocess.run([*command, directory / "output.conllu"], capture_output=True, text=True)
    assert result.returncode == 0 and "PASSED" in result.stderr, result.stderr


def test_new_tree_drops_the_enhanced_graph(parser, tmp_path):
    (sentence,) = parser.parse(ENHANCED_SENTENCE.format(1))
    assert {word[DEPS] for word in sentence.words} == {"_"} and "4.1" not in str(sentence)
    assert_valid_conllu([sentence], tmp_path)


def test_keep_heads_retains_the_enhanced_graph_only_of_an_unchanged_tree(parser, tmp_path):
    complete, partial = read_conllu((ENHANCED_SENTENCE * 2).format(1, 2).splitlines(), "input")
    partial.words[4][HEAD] = "_"
    unchanged, completed = parser.parse(serialize_sentences([complete, partial]), keep_heads=True)
    assert str(unchanged) == ENHANCED_SENTENCE.format(1)
    expected = list(map("{}:{}".format, completed.heads, completed.labels, strict=True))
    assert [word[DEPS] for word in completed.words] == expected and "4.1" not in str(completed)
    assert_valid_conllu([unchanged, completed], tmp_path)


def test_raw_text_paragraphs_are_marked(parser, tmp_path):
    (tmp_path / "text").write_text(RAW_TEXT)
    sentences = parser.parse(RAW_TEXT)
    starts_paragraph = [str(sentence).startswith("# newpar\n# sent_id") for sentence in sentences]
    assert starts_paragraph == [True, False, True, True, False, True]
    assert serialize_sentences(parser.stream(tmp_path / "text")) == serialize_sentences(sentences)
    assert serialize_sentences(parser.parse_each([RAW_TEXT])[0]) == serialize_sentences(sentences)
    assert_valid_conllu(sentences, tmp_path)


def test_verse_references_become_sentence_ids(parser, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "41MRK.SFM").write_text(
        "\\id MRK\n\\c 1\n\\p\n\\v 1 The boy sees\\f + \\ft note\\f* a car.\n"
        '\\v 2 Go ho\xadme.\u200f Sit on {it} or <a href="x">that</a>.\n',
        "utf-8",
    )
    check_first_sentences(project, "utf-8")
    sentences = list(parser.stream(project))
    expected = [f"# sent_id = MRK_1:{verse}" for verse in ("1", "2-s1", "2-s2")]
    assert [str(sentence).partition("\n")[0] for sentence in sentences] == expected
    assert sentences[0].text == "The boy sees a car."
    assert_valid_conllu(sentences, tmp_path)


def test_reordered_sentences_have_no_newpar_comments(parser, tmp_path):
    (tmp_path / "text").write_text(RAW_TEXT)
    assert "newpar" not in serialize_sentences(parser.parse(RAW_TEXT, least_certain_first=True))
    assert "newpar" not in serialize_sentences(
        parser.stream(tmp_path / "text", least_certain_first=True)
    )
