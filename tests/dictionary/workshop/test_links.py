"""`align-words`, and the examples that rest on word links."""

import pytest

import fewglot
from fewglot import UserError
from fewglot.dictionary.workshop import linking
from fewglot.dictionary.workshop.tokens import LineTokenizer
from fewglot.text.orthography import OrthographyProfile

ENGLISH = ["Dog sees horse.", "", "Dog sees horse.", "Goat calls zzyzx.", "King.", ""]
TRANSLATED = ["Avu kpɔa sɔ.", "", "Avu kpɔa sɔ.", "Gbɔ̃ yɔa qqq.", "", ""]
DIAGONAL = "0-0 1-1 2-2 3-3"


def test_every_pair_has_a_line(model_directory, write_files, run_fewglot):
    files = write_files(en=[*ENGLISH, ""], xx=[*TRANSLATED, "", ""])
    lines = run_fewglot("align-words", model_directory, f"en={files['en']}", f"xx={files['xx']}")
    assert lines[:3] == [DIAGONAL, "", DIAGONAL] and lines[4:] == ["", ""]
    assert lines[3].startswith("0-0 1-1")


def test_first_language_has_the_first_index(model):
    lines = {"xx": ["Nunɔlagã kpɔa avu."], "en": ["High priest sees dog."]}
    [pair], [swapped] = model.align_words(lines), model.align_words(dict(reversed(lines.items())))
    assert pair.format_row(True) == (
        "1\tNunɔlagã kpɔa avu .\tHigh priest sees dog .\t0-0 0-1 1-2 2-3 3-4\n"
    )
    assert swapped.format_row() == "0-0 1-0 2-1 3-2 4-3\n"
    assert 0.5 < pair.links[2][2] <= 1


def test_tokenized_indices_count_spaces_only(model):
    lines = {"en": [" \u00ad  “Dog sees horse.”"], "xx": ["Avu kpɔa sɔ ."]}
    [pair] = model.align_words(lines, tokenized=True)
    assert pair.source_tokens == ["\u00ad", "“Dog", "sees", "horse.”"]
    assert pair.format_row() == "1-0 2-1 3-2\n"


def test_shown_token_has_no_space(model):
    [pair] = model.align_words({"en": ['<a href="x">Dog</a>'], "xx": ["Avu"]})
    assert pair.format_row(True).split("\t")[1].split() == ['<a␣href="x">', "Dog", "</a>"]


def test_very_long_line(model, parallel_lines):
    [pair] = model.align_words({name: [" ".join(lines)] for name, lines in parallel_lines.items()})
    linked = [pair.target_tokens[j] for i, j, _ in pair.links if pair.source_tokens[i] == "dog"]
    assert linked.count("avu") >= 0.9 * pair.source_tokens.count("dog") > 10


def test_batches_do_not_change_the_links(model, parallel_lines, monkeypatch):
    lines = {language: lines[:30] for language, lines in parallel_lines.items()}
    expected = [pair.format_row(True) for pair in model.align_words(lines)]
    monkeypatch.setattr(linking, "_BATCH_TOKEN_COUNT", 100)
    assert [pair.format_row(True) for pair in model.align_words(lines)] == expected


def test_unequal_files_are_refused(model):
    with pytest.raises(UserError, match=r"'xx' has 3, .*'en' has 1"):
        list(model.align_words({"en": ["Dog."], "xx": ["Avu.", "", "Sɔ.", ""]}))


def test_swapped_files_are_refused(model, pair_files):
    with pytest.raises(UserError, match="given as 'en', but it is in 'xx'"):
        model.align_words({"en": pair_files["xx"], "xx": pair_files["en"]})


def test_table_row_with_an_empty_cell_keeps_its_line(model, tmp_path):
    table = tmp_path / "pairs.tsv"
    table.write_text("id\ten\txx\na1\tDog.\t\na2\tDog sees horse.\tAvu kpɔa sɔ.\n")
    pairs = model.align_words({"en": table, "xx": table})
    assert [(p.reference, p.format_row()) for p in pairs] == [("a1", "\n"), ("a2", f"{DIAGONAL}\n")]


def test_model_from_raw_text_links_by_its_dictionary(alignment_directory, lines):
    model = fewglot.load(alignment_directory)
    pairs = list(model.align_words({"en": lines["en"][:3], "fr": lines["fr"][:3]}))
    linked = {(p.source_tokens[i], p.target_tokens[j]) for p in pairs for i, j, _ in p.links}
    words = {word for pair in pairs for word in pair.source_tokens[1:] if len(word) > 3}
    expected = {entry[:2] for entry in model.lookup(words, "en", "fr", top=1)}
    assert len(expected & linked) >= 0.7 * len(expected) > 3


def test_examples_are_linked_short_and_distinct(model):
    pairs = {
        "en": ["Dog sees goat.", "King calls dog and goat and child and horse and woman."],
        "xx": ["Sɔ yɔa nyɔnu.", "Fi'a yɔa avu kple gbɔ̃ kple ɖevi kple sɔ kple nyɔnu."],
    }
    pairs["en"] += ["Dog sees king.", "Dog sees king.", "High priest finds dogs."]
    pairs["xx"] += ["A\u00advu kpɔa fi’a.", "A\u00advu kpɔa fi’a.", "Nunɔlagã fɔa avuwo."]
    entries = [("dog", "avu"), ("king", "fi'a"), ("high priest", "nunɔlagã"), ("goat", "avu")]
    results = model.find_examples(entries, "en", "xx", pairs)
    dog, king, priest, unlinked = ([tuple(map(str, item)) for item in items] for items in results)
    assert [example[0] for example in dog] == ["3", "2"]
    assert dog[0] == ("3", "[Dog] sees king.", "[A\u00advu] kpɔa fi’a.")
    assert king[0] == ("3", "Dog sees [king].", "A\u00advu kpɔa [fi’a].")
    assert priest == [("5", "[High priest] finds dogs.", "[Nunɔlagã] fɔa avuwo.")]
    assert unlinked == []


def test_example_of_a_long_line_is_cut(model):
    pairs = {"en": ["Goat sees horse. " * 30 + "King."], "xx": ["Gbɔ̃ kpɔa sɔ. " * 30 + "Fi'a."]}
    [[example]] = model.find_examples([("king", "fi'a")], "en", "xx", pairs)
    assert str(example.source) == "… " + "Goat sees horse. " * 10 + "[King]."


def test_lookup_prints_verse_references(model_directory, write_files, run_fewglot):
    verses = "\\id MAT\n\\c 5\n\\v 2 {}\n\\v 3 {}\n".format
    files = write_files(
        en=[verses("King calls goat.", "Dog sees horse.")],
        xx=[verses("Fi'a yɔa gbɔ̃.", "Avu kpɔa sɔ.")],
    )
    command = "lookup", model_directory, "horse", "child", "--from", "en", "--to", "xx", "--top", 1
    horse, child = run_fewglot(*command)
    assert run_fewglot(*command, "--pairs", f"xx={files['xx']}", f"en={files['en']}") == [
        f"{horse}\tMAT 5:3\tDog sees [horse].\tAvu kpɔa [sɔ].",
        f"{child}\t\t\t",
    ]
    assert int(run_fewglot(*command, "--counts")[0].split("\t")[3]) > 10


def test_examples_need_pairs(model):
    with pytest.raises(UserError, match="stores no sentences"):
        model.find_examples([("dog", "avu")], "en", "xx", [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\u200fab\u200e \u200e cd\u200bef", ["ab", "cd", "ef"]),
        ("ሰላም፡ዓለም ፡ ነው።", ["ሰላም", "ዓለም", "ነው", "።"]),
    ],
)
def test_token_offsets_skip_invisible_characters(text, expected):
    tokenizer = LineTokenizer(OrthographyProfile(word_separator="፡"))
    spans = tokenizer.locate_tokens(text, tokenizer.tokenize_line(text))
    assert [text[start:end] for start, end in spans] == expected
