"""Near duplicates of training trees never count as dev trees."""

import re

import pytest

from fewglot.errors import UserError
from fewglot.parse.datasets import read_parser_data
from fewglot.text.duplicates import find_near_duplicates, normalize_words

CHANGES = {
    "exact": str,
    "case": lambda text: re.sub(
        r"(?m)^(\d+\t)(\w+)", lambda match: match[1] + match[2].upper(), text
    ),
    "punctuation": lambda text: text.replace("\t.\t", "\t!\t"),
    "changed word": lambda text: re.sub(r"(?m)^2\t\w+", "2\tother", text),
    "added word": lambda text: text.replace("\t.\t", "\ttoo\t"),
}


def normalize_trees(trees):
    return [normalize_words(" ".join(tree.forms)) for tree in trees["en"]]


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_training_trees_are_rejected_as_dev_trees(treebank, change):
    files = {"en": treebank("en", 0, 60)}, {"en": treebank("en", 0, 60, change)}
    with pytest.raises(UserError, match=r"dev=.*en\.conllu': 60 of 60 trees") as raised:
        read_parser_data(*files, "utf-8", 100)
    assert raised.value.code == "dev_overlap"


def test_verdict_counts_only_independent_dev_trees(train_parser, treebank, caplog):
    repeated = treebank("en", 60, 80)
    dev = {"en": [treebank("en", 0, 15, CHANGES["changed word"]), repeated, repeated]}
    dev["en"].append(treebank("en", 80, 90))
    parser = train_parser(treebanks={"en": treebank("en", 0, 20)}, dev=dev, steps=1)
    assert "on 30 trees that it had not seen" in parser.verdict.reasons[0]
    assert "35 of 65 dev trees are not scored" in caplog.text


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_automatic_hold_out_keeps_near_duplicates_together(treebank, change):
    files = {"en": [treebank("en", 0, 60), treebank("en", 0, 60, change)]}
    data = read_parser_data(files, {}, "utf-8", 100)
    dev_words = normalize_trees(data.independent_dev)
    assert len(dev_words) >= 10 and len(data.all_trees["en"]) == 120
    assert not find_near_duplicates(dev_words, normalize_trees(data.trees))


def test_recurring_short_sentences_are_excluded_without_error(treebank, tmp_path):
    thanks = tmp_path / "thanks.conllu"
    tree = "1\tThanks\t_\tNOUN\t_\t_\t0\troot\t_\t_\n2\t.\t_\tPUNCT\t_\t_\t1\tpunct\t_\t_\n\n"
    thanks.write_text(tree * 10)
    files = [{"en": [treebank("en", start, start + 20), thanks]} for start in (0, 20)]
    data = read_parser_data(*files, "utf-8", 100)
    assert (len(data.dev["en"]), len(data.independent_dev["en"])) == (30, 20)
