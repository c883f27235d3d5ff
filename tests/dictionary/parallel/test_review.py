"""`align` with a review: its decisions lead, last, and leave confident entries alone."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fewglot
from fewglot import Decision, UserError
from fewglot.cli.app import run_command
from fewglot.data.csls import NearestNeighbours
from fewglot.dictionary.review import keep_confident_entries

FIXTURES = Path(__file__).parents[2] / "fixtures"


def build_decision(source, target, action, *corrections, languages=("en", "xx")):
    return Decision(*languages, source, target, action, corrections)


def find_targets(model, word, source="en", target="xx", top=1_000):
    return [entry.target for entry in model.lookup(word, source, target, top=top)]


@pytest.fixture
def output(pair_directory, tmp_path):
    return shutil.copytree(pair_directory, tmp_path / "model")


@pytest.fixture
def raw_output(alignment_directory, tmp_path):
    return shutil.copytree(alignment_directory, tmp_path / "raw")


def test_corrections_lead_and_rejections_hold_in_both_directions(toy, pair_model, output):
    first, second = toy.nouns[:2]
    review = [
        build_decision(first.en.upper(), first.xx, "correct", "neno jipya", "-neno"),
        build_decision(f"mu{second.xx}", second.en, "accept", languages=("xx", "en")),
        build_decision("Moses", "", "correct", "Musa"),
    ]
    model = fewglot.align({}, output, review=review)
    assert find_targets(model, first.en, top=2) == ["neno jipya", "-neno"]
    assert find_targets(model, ["neno jipya", "-neno", "musa"], "xx", "en") == [
        first.en,
        first.en,
        "Moses",
    ]
    assert first.xx not in find_targets(model, first.en)
    assert first.en not in find_targets(model, first.xx, "xx", "en")
    entry = model.lookup(second.en, "en", "xx")[0]
    assert entry[1:] == (f"mu{second.xx}", 1) and entry.is_accepted and entry.link_count
    others = [noun.en for noun in toy.nouns[2:60]]
    assert model.lookup(others, "en", "xx") == pair_model.lookup(others, "en", "xx")
    assert model.verdict == pair_model.verdict


def test_decisions_accumulate_and_a_later_one_wins(toy, output):
    first, second, third = toy.nouns[:3]
    fewglot.align(
        {}, output, review=[build_decision(n.en, n.xx, "reject") for n in (first, second)]
    )
    review = [build_decision(second.xx, second.en, "accept", languages=("xx", "en"))]
    fewglot.align(
        {}, output, pairs=toy.pairs, review=[*review, build_decision(third.en, third.xx, "reject")]
    )
    half = {language: lines[:200] for language, lines in toy.pairs.items()}
    model = fewglot.align({}, output, pairs=half, overwrite=True)
    assert [n.xx in find_targets(model, n.en) for n in (first, second, third)] == [
        False,
        True,
        False,
    ]
    assert len(model.decisions) == 3


def test_training_with_a_review_keeps_the_confident_entries_of_pairs(toy, pair_model, tmp_path):
    # Without its translations, a word competes for those of its neighbours.
    noun = toy.nouns[0]
    review = [build_decision(noun.en, prefix + noun.xx, "reject") for prefix in ("", "ku", "mu")]
    model = fewglot.align({}, tmp_path, pairs=toy.pairs, review=review)
    entries = pair_model.lookup(None, "en", "xx", top=1)
    confident = [entry for entry in entries if entry.score >= 0.4 and entry.source != noun.en]
    assert model.lookup([entry.source for entry in confident], "en", "xx", top=1) == confident
    links = model.link_tokens("en", "xx", [[noun.en, "fig"]], [[noun.xx, "miti"]])
    assert not any(link[:2] == (0, 0) and link[2] > 0.5 for link in next(links.iterate_sentences()))


def test_review_does_not_replace_a_model_of_other_inputs(toy, output):
    half = {language: lines[:200] for language, lines in toy.pairs.items()}
    before = {path.name: path.read_bytes() for path in output.iterdir()}
    with pytest.raises(UserError) as error:
        fewglot.align({}, output, pairs=half, review=[build_decision("a", "b", "accept")])
    assert error.value.code == "output_not_empty"
    assert {path.name: path.read_bytes() for path in output.iterdir()} == before


@pytest.mark.parametrize(
    ("code", "options"),
    [
        (
            "unknown_language",
            {"review": [build_decision("a", "b", "accept", languages=("en", "fr"))]},
        ),
        ("invalid_option", {"review": [build_decision("a", "b", "yes")]}),
        ("invalid_input_type", {"review": [("a", "b")]}),
        ("conflicting_options", {"review": [], "seed_words": {"xx": [("a", "b")]}}),
        ("not_a_model", {"review": [], "output": "missing"}),
    ],
)
def test_unusable_review_is_refused(output, monkeypatch, code, options):
    monkeypatch.chdir(output.parent)
    with pytest.raises(UserError) as error:
        fewglot.align({}, **{"output": output} | options)
    assert error.value.code == code


def test_private_correction_is_not_saved_and_a_users_file_is_not_replaced(toy, output):
    fewglot.align({}, output, review=[build_decision(toy.nouns[0].en, "ana@example.org", "accept")])
    assert not (output / "review.json").exists()
    (output / "review.json").write_text("my notes")
    with pytest.raises(UserError) as error:
        fewglot.align({}, output, review=[build_decision("a", "b", "accept")])
    assert error.value.code == "output_collision"
    assert (output / "review.json").read_text() == "my notes"


def test_command_reads_pairs_and_a_sheet(toy, write_files, tmp_path, capsys):
    files, noun = write_files(**toy.pairs), toy.nouns[0]
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(
        f"en,xx,review\n{noun.en},{noun.xx},reject\nhigh priest,gamagama,kuhani mkuu\n"
    )
    pairs = [f"{language}={file}" for language, file in files.items()]
    assert (
        run_command(["align", "--pairs", *pairs, "--review", str(sheet), "-o", str(tmp_path / "m")])
        == 0
    )
    assert "held-out" in capsys.readouterr().out
    model = fewglot.load(tmp_path / "m")
    assert noun.xx not in find_targets(model, noun.en)
    assert find_targets(model, "high priest", top=1) == ["kuhani mkuu"]


def test_rejection_in_a_raw_text_model_holds_at_any_top_and_for_a_translator(raw_output):
    review = [build_decision("hat", "chapeau", "reject", languages=("en", "fr"))]
    model = fewglot.align({}, raw_output, review=review)
    for top in 1, 10, 11, 1_000:
        targets = find_targets(model, "hat", "en", "fr", top)
        assert "chapeau" not in targets and len(targets) >= min(top, 11)
        assert "hat" not in find_targets(model, "chapeau", "fr", "en", top)
    rows = np.array([model.vectors["en"].vocabulary.find_index("hat")])
    rejected_id = model.vectors["fr"].vocabulary.find_index("chapeau")
    assert rejected_id not in model.find_candidates(("en", "fr"), rows, 8).ids


def test_decision_extends_to_the_uncertain_forms_of_its_word_only(alignment_directory):
    model = fewglot.load(alignment_directory)
    ids, scores = model.result.shortlists["en", "fr"]
    shortlists = {("en", "fr"): NearestNeighbours(ids, np.minimum(scores, 0.2))}
    decisions = [build_decision("boat", "navire", "accept", languages=("en", "fr"))]
    results = model.result, replace(model.result, shortlists=shortlists)
    confident, uncertain = (
        fewglot.Alignment(model.metadata, r, decisions=decisions) for r in results
    )
    assert find_targets(confident, ["boats", "boy"], "en", "fr", 1) == ["bateaux", "garçon"]
    assert find_targets(uncertain, ["boats", "boy"], "en", "fr", 1) == ["navire", "garçon"]


def test_seeded_run_replaces_only_uncertain_rows_that_it_improves(alignment_directory):
    result = fewglot.load(alignment_directory).result
    words = result.vectors["en"].vocabulary.words

    def build_result(target_id, scores):
        shortlist = NearestNeighbours(np.full((4, 1), target_id), np.array(scores)[:, None])
        return replace(result, shortlists={("en", "fr"): shortlist})

    base, seeded = build_result(0, [0.6, 0.1, 0.1, 0.9]), build_result(1, [1, 0.15, 0.5, 0.8])
    accepted = [build_decision(words[3], "navire", "accept", languages=("en", "fr"))]
    for new_seed_count, expected_ids in (1, [0, 0, 1, 1]), (200, [0, 1, 1, 1]):
        merged = keep_confident_entries(base, seeded, accepted, new_seed_count)
        assert merged.shortlists["en", "fr"].ids[:, 0].tolist() == expected_ids


def test_training_with_a_review_keeps_the_confident_entries_of_raw_text(pair, tmp_path):
    texts = {name: file.read_text("utf-8").splitlines()[:400] for name, file in pair.items()}
    options = {"settings": {"restarts": 2}, "seed_words": {"fr": [("red hat", "chapeau rouge")]}}
    before = fewglot.align(texts, tmp_path / "first", **options).lookup(None, "en", "fr", top=1)
    review = [build_decision("key", "porte", "accept", languages=("en", "fr"))]
    after = fewglot.align(texts, tmp_path / "second", review=review, **options)
    confident = [e for e in before if e.score >= 0.4 and e.source != "key"]
    assert len(confident) > 10 and ("red hat", "chapeau rouge", 1) in confident
    assert after.lookup([entry.source for entry in confident], "en", "fr", top=1) == confident
    assert find_targets(after, "key", "en", "fr", 1) == ["porte"]


@pytest.mark.parametrize(
    "fixture", sorted(FIXTURES.glob("format-*/align*")), ids=lambda p: f"{p.parent.name}-{p.name}"
)
def test_alignment_of_a_released_format_takes_a_review(fixture, tmp_path):
    output = shutil.copytree(fixture, tmp_path / "model")
    languages = (old := fewglot.load(output)).languages[:2]
    first, *others = old.lookup(None, *languages, top=1)
    model = fewglot.align({}, output, review=[Decision(*languages, *first[:2], "reject")])
    assert first.target not in find_targets(model, first.source, *languages)
    assert model.lookup(None, *languages, top=1)[1:] == others
