"""Detection of input in the wrong language, and of validation sets that overlap training data."""

from itertools import cycle

import pytest

import fewglot
from fewglot.verdict import CheckCode


@pytest.fixture(scope="module")
def model(supervised_directory):
    return fewglot.load(supervised_directory, device="cpu")


@pytest.mark.parametrize(
    ("source", "reference", "message"),
    [("fr", "en", "'en', but its text is in 'fr'"), ("en", "de", "'fr', but its text is in 'de'")],
)
def test_evaluate_rejects_a_file_in_another_language(
    model, lines, write_files, source, reference, message
):
    files = write_files(en=lines[source][:30], fr=lines[reference][:30])
    with pytest.raises(fewglot.UserError, match=message) as error:
        model.evaluate(*files.items())
    assert error.value.code == "wrong_language"


def list_language_warnings(caplog):
    """Omit the warnings on single words, which text in another language also causes."""
    return [record.message for record in caplog.records if record.name.endswith(".translator")]


@pytest.mark.parametrize("line_count", [1, 100])
def test_translate_warns_once_of_another_language(model, lines, caplog, line_count):
    assert len(model.translate(lines["en"][:line_count], "fr", "de")) == line_count
    (message,) = list_language_warnings(caplog)
    assert "seems to be in 'en'" in message


def test_translate_does_not_warn_on_weak_evidence(model, caplog):
    for text in (
        "The book",
        "12 345 6,7 8 9",
        "Ana Silva, Bob Smith, Carol Jones",
        "La fille achète The Boy Sees A Red Boat.",
        "Les députés ont rejeté hier cet amendement budgétaire.",
    ):
        model.translate(text, "fr", "en")
    assert not list_language_warnings(caplog)


def test_language_check_does_not_exhaust_the_stream(model, monkeypatch):
    monkeypatch.setattr("fewglot.translate.translator._CHUNK_CHARACTERS", 100)
    outputs = model.stream(cycle(["The girl buys a red car."]), "en", "fr")
    assert next(outputs).startswith("La fille")


def test_dev_set_duplicating_training_pairs_fails_the_verdict(
    lines, write_files, tiny_settings, tmp_path
):
    pairs = write_files(en=lines["en"][:50], fr=lines["fr"][:50])
    dev = write_files(**{name: [line[:-1] + "!" for line in lines[name][:40]] for name in pairs})
    options = {"pairs": pairs, "dev": dev, "settings": tiny_settings, "steps": 1, "device": "cpu"}
    verdict = fewglot.train_translator({}, tmp_path, **options).verdict
    assert CheckCode.INDEPENDENCE in verdict.failed_codes
    assert "near duplicates of 40 of the 40 dev pairs" in str(verdict)


def test_dev_set_in_the_raw_text_fails_the_verdict(train_tiny, lines, write_files, tmp_path):
    dev = write_files(en=lines["en"][:30], fr=lines["fr"][:30])
    verdict = train_tiny(tmp_path, dev=dev, steps=1).verdict
    assert CheckCode.INDEPENDENCE in verdict.failed_codes
    assert "near duplicates of 30 of the 30 dev pairs" in str(verdict)
