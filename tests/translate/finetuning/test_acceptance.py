"""The acceptance test rejects weights that were fine-tuned on corrupt pairs."""

import random

import pytest

import fewglot
from fewglot.data.bitext import Bitext
from fewglot.runtime.device import Runtime
from fewglot.runtime.process_group import SINGLE_PROCESS
from fewglot.storage.directory import compute_checksum
from fewglot.translate.finetuning.acceptance import AcceptanceTest
from fewglot.translate.finetuning.settings import FineTuneSettings
from fewglot.translate.finetuning.trainer import FineTuner
from fewglot.translate.validation import ValidationSet
from fewglot.verdict import CheckCode

SETTINGS = {"training.learning_rate": 0.003, "training.precision": "float32"}
SETTINGS |= {"likelihood.sentences": 16}


@pytest.fixture(scope="module")
def initial_translator(supervised_directory):
    return fewglot.load(supervised_directory, device="cpu")


def shuffle_lines(lines):
    return random.Random(0).sample(lines, len(lines))


def truncate_lines(lines):
    return [" ".join(line.split()[:4]) for line in lines]


def replace_term(lines):
    return [line.replace("livre", "bateau").replace("voit", "aperçoit") for line in lines]


def add_boilerplate(lines):
    return [f"{line} A b c d e." for line in lines]


def test_truncated_targets_never_replace_the_initial_weights(
    initial_translator, supervised_directory, lines, write_files, tmp_path, monkeypatch
):
    # The weights that the loop saves are checked, as they are what an interrupted run leaves.
    saved_checksums, select_measures = [], FineTuner._select_measures

    def record_saved_weights(tuner, state):
        saved_checksums.append(
            compute_checksum(fewglot.load(tmp_path).get_saved_network("en", "fr").arrays)
        )
        return select_measures(tuner, state)

    monkeypatch.setattr(FineTuner, "_select_measures", record_saved_weights)
    pairs = write_files(en=lines["en"], fr=truncate_lines(lines["fr"]))
    options = {"objective": "likelihood", "steps": 40, "settings": SETTINGS, "device": "cpu"}
    model = fewglot.finetune(supervised_directory, tmp_path, pairs=pairs, **options)
    measures = model.verdict.measures
    assert measures["fine_tuned_bleu"] > measures["start_bleu"] + 10
    assert not model.verdict.worked and CheckCode.OUTPUT_LENGTH in model.verdict.failed_codes
    expected = compute_checksum(initial_translator.shared_network.arrays)
    assert saved_checksums == [expected]
    assert compute_checksum(model.get_saved_network("en", "fr").arrays) == expected


@pytest.mark.parametrize(
    ("edit_references", "edit_outputs", "expected_code"),
    [
        (replace_term, replace_term, None),
        (truncate_lines, truncate_lines, CheckCode.OUTPUT_LENGTH),
        (add_boilerplate, add_boilerplate, CheckCode.BOILERPLATE),
        (shuffle_lines, shuffle_lines, CheckCode.ROUND_TRIP),
        (
            shuffle_lines,
            lambda lines: [max(lines, key=len)] * len(lines),
            CheckCode.REFERENCE_OVERLAP,
        ),
    ],
)
def test_gains_from_corrupt_references_are_rejected(
    initial_translator, lines, monkeypatch, edit_references, edit_outputs, expected_code
):
    english, french = lines["en"][:60], lines["fr"][:60]
    bitext = Bitext(("en", "fr"), list(zip(english, edit_references(french), strict=True)), "")
    monkeypatch.setattr(ValidationSet, "translate_sources", lambda _, outputs: [outputs])
    acceptance = AcceptanceTest(
        initial_translator, ValidationSet([bitext], initial_translator.codecs, SINGLE_PROCESS)
    )
    initial_score = acceptance.compute_metrics(french)["score"]
    measures = acceptance.compute_metrics(edit_outputs(french))
    verdict = acceptance.build_verdict(measures)
    assert verdict.worked == (measures["score"] > initial_score) == (expected_code is None)
    assert expected_code is None or expected_code in verdict.failed_codes


def test_checkpoint_holds_no_dev_text(initial_translator, lines):
    bitext = Bitext(("en", "fr"), list(zip(lines["en"][:30], lines["fr"][:30], strict=True)), "")
    settings = FineTuneSettings(objective="likelihood")
    task = FineTuner(
        initial_translator, bitext, bitext, settings, Runtime.from_options("cpu"), 0
    ).task
    assert task.run_validation()["score"] > 50
    assert not any(line in repr(task.state_dict()) for _, line in bitext.lines)
