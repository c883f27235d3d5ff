"""Clitic estimation from the multiword tokens of a treebank."""

import pytest

from fewglot.formats.conllu import read_conllu
from fewglot.parse.clitics import Clitics


@pytest.mark.parametrize(
    ("non_word_row", "expected"), [("2-3 don't", ["n't"]), ("1.1 do", []), ("#2-3 don't", [])]
)
def test_only_multiword_tokens_attach_clitics(non_word_row, expected):
    rows = ["1 I", non_word_row, "2 do", "3 n't", "4 'em"]
    lines = [row.replace(" ", "\t") + "\t_" * 8 for row in rows]
    clitics = Clitics.from_sentences(read_conllu([*lines, ""] * 5, "file"), str.lower)
    assert (clitics.before, clitics.after) == ([], expected)
