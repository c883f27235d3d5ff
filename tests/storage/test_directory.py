"""Model directories through the public API: portability, corruption and overwriting."""

import json
import shutil

import pytest

import fewglot
from fewglot import UserError
from fewglot.storage.directory import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    LOSSES_FILE,
    METADATA_FILE,
    METRICS_FILE,
    REPORT_FILE,
    VOCABULARIES_FILE,
    WEIGHTS_FILE,
)
from fewglot.storage.metadata import FORMAT_VERSION


@pytest.fixture
def model_copy(translator_directory, tmp_path):
    return shutil.copytree(translator_directory, tmp_path / "moved")


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_moved_directory_without_checkpoint_translates_identically(model_copy, translator):
    assert set(read_files(model_copy)) == {
        "orthography.json",
        METADATA_FILE,
        CONFIG_FILE,
        VOCABULARIES_FILE,
        WEIGHTS_FILE,
        METRICS_FILE,
        LOSSES_FILE,
        REPORT_FILE,
        CHECKPOINT_FILE,
    }
    (model_copy / CHECKPOINT_FILE).unlink()
    line = "Two sailors must wash the heavy boat."
    assert fewglot.load(model_copy).translate(line, "en", "de") == translator.translate(
        line, "en", "de"
    )


@pytest.mark.parametrize("name", [METADATA_FILE, CONFIG_FILE, VOCABULARIES_FILE, WEIGHTS_FILE])
@pytest.mark.parametrize("damage", ["missing", "empty", "truncated", "other json"])
def test_error_names_the_damaged_file(model_copy, name, damage):
    original = (model_copy / name).read_bytes()
    (model_copy / name).unlink()
    if damage != "missing":
        damaged_content = {
            "empty": b"",
            "truncated": original[: len(original) // 2],
            "other json": b'{"a": 1}',
        }
        (model_copy / name).write_bytes(damaged_content[damage])
    with pytest.raises(UserError, match=name) as raised:
        fewglot.load(model_copy)
    assert raised.value.code in ("not_a_model", "missing_model_file", "damaged_model_file")


@pytest.mark.parametrize("model", ["alignment_directory", "translator_directory"])
@pytest.mark.slow
def test_checksum_detects_a_flipped_bit_in_the_weights(request, tmp_path, model):
    model_copy = shutil.copytree(request.getfixturevalue(model), tmp_path / "copy")
    weights = bytearray((model_copy / WEIGHTS_FILE).read_bytes())
    weights[-1_000] ^= 1
    (model_copy / WEIGHTS_FILE).write_bytes(weights)
    with pytest.raises(UserError, match=WEIGHTS_FILE) as raised:
        fewglot.load(model_copy)
    assert raised.value.code == "damaged_model_file"


def test_newer_format_version_is_rejected(model_copy):
    (model_copy / METADATA_FILE).write_text(
        json.dumps({"format_version": FORMAT_VERSION + 1, "kind": "new"})
    )
    with pytest.raises(UserError, match=f"version {FORMAT_VERSION + 1}") as raised:
        fewglot.load(model_copy)
    assert raised.value.code == "unsupported_format_version"


@pytest.mark.parametrize("options", [{}, {"resume": True}])
def test_non_empty_directory_is_not_modified(train_tiny, tmp_path, options):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError) as raised:
        train_tiny(tmp_path, steps=1, **options)
    assert raised.value.code == "output_not_empty"
    with pytest.raises(UserError) as raised:
        train_tiny(tmp_path / "notes.txt" / "model", steps=1, **options)
    assert raised.value.code == "output_not_writable"
    assert read_files(tmp_path) == {"notes.txt": b"mine"}


def test_directory_of_another_program_is_not_resumed(train_tiny, tmp_path):
    for name in (METADATA_FILE, CONFIG_FILE):
        (tmp_path / name).write_text("{}")
    with pytest.raises(UserError, match=METADATA_FILE):
        train_tiny(tmp_path, steps=1, resume=True)
    assert read_files(tmp_path) == {METADATA_FILE: b"{}", CONFIG_FILE: b"{}"}


def test_overwrite_replaces_the_model_and_nothing_else(train_tiny, model_copy):
    (model_copy / "notes.txt").write_text("mine")
    assert train_tiny(model_copy, steps=1, overwrite=True).languages == ["en", "fr"]
    assert (model_copy / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"resume": True},
        {"overwrite": True, "texts": {"en": "missing", "fr": "missing"}},
        {"overwrite": True, "alignment": "missing"},
        {"overwrite": True, "device": "cuda:99"},
        {"overwrite": True, "settings": {"vocabulary.min_count": 10**9}},
    ],
)
def test_rejected_run_leaves_the_model_unchanged(train_tiny, model_copy, options):
    before = read_files(model_copy)
    with pytest.raises(UserError):
        train_tiny(model_copy, steps=1, **options)
    assert read_files(model_copy) == before


def test_model_without_checkpoint_is_not_resumed(train_tiny, model_copy):
    (model_copy / CHECKPOINT_FILE).unlink()
    with pytest.raises(UserError) as raised:
        train_tiny(model_copy, steps=1, resume=True)
    assert raised.value.code == "not_resumable"
