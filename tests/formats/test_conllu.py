"""Reading, validating and writing back CoNLL-U."""

import lzma
import os
from pathlib import Path

import conllu
import pytest

from fewglot import UserError
from fewglot.data.sentence import MultiwordToken
from fewglot.formats.conllu import MAX_SENTENCE_WORDS, read_conllu
from fewglot.formats.text import read_raw_lines

DATA_DIRECTORY = Path(os.environ.get("FEWGLOT_DATA", Path(__file__).parents[3] / "shared" / "data"))
EDGE_CASES = """\
# sent_id = 1
# text = du # _ New York
1-2	du	_	_	_	_	_	_	_	_
1	de	de	ADP	_	_	3	case	3:case	_
2	le	le	DET	_	_	3	det	3:det	_
3	#	#	SYM	_	_	0	root	0:root	Gloss=a b
3.1	est	_	_	_	_	_	_	3:cop	_
4	_	_	X	_	_	_	_	3:dep	_
5	New York	_	PROPN	_	_	3	nmod:poss	3:nmod	_

1	é	_	_	_	_	0	root	_	_

"""


def read_text(text, **options):
    return list(read_conllu(text.split("\n"), "file", **options))


def format_rows(*heads):
    return "".join(f"{i}\tw\t_\t_\t_\t_\t{head}\tdep\t_\t_\n" for i, head in enumerate(heads, 1))


def test_non_word_lines_are_not_words_and_round_trip():
    sentences = read_text(EDGE_CASES)
    assert sentences[0].forms == ["de", "le", "#", "_", "New York"]
    assert sentences[0].heads == [3, 3, 0, -1, 3]
    assert "".join(map(str, sentences)) == EDGE_CASES


@pytest.mark.parametrize(
    "transform",
    [
        str.rstrip,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n\n", "\n\t\t\t\n\n"),
    ],
)
def test_line_endings_bom_and_trailing_whitespace_are_normalized(tmp_path, transform):
    (tmp_path / "file").write_bytes(transform(EDGE_CASES).encode())
    assert "".join(map(str, read_conllu(read_raw_lines(tmp_path / "file"), "file"))) == EDGE_CASES


def test_forms_are_normalized_but_written_back_unchanged():
    changed = EDGE_CASES.replace("é", "e\u0301").replace("New York", "New\xa0York")
    assert [sentence.forms for sentence in read_text(changed)] == [
        sentence.forms for sentence in read_text(EDGE_CASES)
    ]
    assert "".join(map(str, read_text(changed))) == changed


@pytest.mark.parametrize(
    ("text", "line", "code", "detail"),
    [
        (format_rows(0, 3, 2), 2, "head_cycle", "word 2"),
        (format_rows(0, 2), 2, "head_cycle", "word 2"),
        (format_rows(0, 12), 2, "invalid_head", "head 12 .* 2-word"),
        (format_rows(0, -1), 2, "invalid_head", "head -1"),
        (format_rows(0).replace("\t", " "), 1, "invalid_columns", "spaces where tabs"),
        (format_rows(0) + "2\tw\t_\n", 2, "invalid_columns", "3 columns"),
        (format_rows(0).replace("w", ""), 1, "empty_column", "column 2"),
        (format_rows(0, 1) + format_rows(0), 3, "missing_sentence_break", "blank line"),
        (format_rows(0, 1).replace("2\t", "3\t"), 2, "invalid_word_id", "'3', where 2"),
        pytest.param(
            format_rows(*"_" * (MAX_SENTENCE_WORDS + 1)),
            2001,
            "sentence_too_long",
            "2,000",
            id="long",
        ),
    ],
)
def test_malformed_file_is_rejected_with_line_number(text, line, code, detail):
    with pytest.raises(UserError, match=f"^file:{line}: .*{detail}") as raised:
        read_text(text)
    assert (raised.value.code, raised.value.path, raised.value.line) == (code, "file", line)


def test_heads_are_not_validated_without_trees():
    (sentence,) = read_text(format_rows(2, 1, 9), trees=False)
    assert sentence.heads == [-1] * 3 and sentence.labels == ["_"] * 3


def test_multiword_tokens_are_typed_and_written_back_unchanged():
    rows = format_rows(0, 1, 1, 1, 1).splitlines(keepends=True)
    rows.insert(2, "3-5\tda\u0301melo\t_\t_\t_\tTypo=Yes\t_\t_\t_\tSpaceAfter=No\n")
    text = EDGE_CASES + "".join(rows) + "\n"
    sentences = read_text(text)
    assert [sentence.multiword_tokens for sentence in sentences] == [
        [MultiwordToken("du", start_index=0, word_count=2)],
        [],
        [MultiwordToken("d\u00e1melo", start_index=2, word_count=3, misc="SpaceAfter=No")],
    ]
    assert "".join(map(str, sentences)) == text


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("_", {}),
        ("Case=Acc,Dat|Number[psor]=Sing", {"Case": "Acc,Dat", "Number[psor]": "Sing"}),
        ("PL||Gloss=a=b", {"PL": "", "Gloss": "a=b"}),
    ],
)
def test_features_are_split_into_names_and_values(column, expected):
    (sentence,) = read_text(f"1\tw\t_\t_\t_\t{column}\t0\troot\t_\t_")
    assert sentence.features == [expected]


def test_lemmas_are_normalized_like_forms():
    sentence, _ = read_text(EDGE_CASES.replace("\tde\tde\t", "\tde\tde\u0301\t"))
    assert sentence.lemmas == ["d\u00e9", "le", "#", "_", "_"]


@pytest.mark.skipif(not (DATA_DIRECTORY / "ud").exists(), reason="no treebanks in FEWGLOT_DATA")
@pytest.mark.slow
def test_ud_treebanks_round_trip_and_match_the_conllu_library():
    files = list((DATA_DIRECTORY / "ud" / "current").glob("*.xz"))
    assert files
    for file in files:
        content = lzma.decompress(file.read_bytes())
        sentences = list(read_conllu(read_raw_lines(file), str(file)))
        assert "".join(map(str, sentences)).encode() == content
        for sentence, reference in zip(sentences, conllu.parse(content.decode()), strict=True):
            words = [word for word in reference if isinstance(word["id"], int)]
            assert sentence.heads == [word["head"] for word in words]
            assert sentence.features == [word["feats"] or {} for word in words]
            ranges = [token["id"] for token in reference if "-" in str(token["id"])]
            assert [
                (token.start_index + 1, "-", token.start_index + token.word_count)
                for token in sentence.multiword_tokens
            ] == ranges
