"""One language under two names is rejected; related dialects are not."""

import re

import pytest

import fewglot
from fewglot.errors import UserError
from fewglot.formats.inputs import read_inputs

ERROR_PATTERN = r"aa \(aa\) and .*bb \(bb\) are in the same language"


def test_halves_of_one_text_are_rejected_by_every_command(lines, write_files, tmp_path):
    files = write_files(aa=lines["en"][:750], bb=lines["en"][750:])
    for train in (fewglot.align, fewglot.train_translator):
        with pytest.raises(UserError, match=ERROR_PATTERN):
            train(files, tmp_path / "model")
    assert not (tmp_path / "model").exists()
    assert re.search(ERROR_PATTERN, fewglot.check(files).problems[0])


@pytest.mark.parametrize(
    ("pattern", "expects_warning"),
    [(r"\b(dog|cat|horse|man|woman|bird|child)\b", True), (r"\b\w*[td]\b", False)],
)
def test_dialects_are_accepted(lines, write_files, caplog, pattern, expects_warning):
    dialect = [re.sub(pattern, r"\g<0>e", line) for line in lines["en"][750:]]
    assert len(read_inputs(write_files(aa=lines["en"][:750], bb=dialect), "utf-8", None)) == 2
    assert ("may be in the same language" in caplog.text) is expects_warning


def test_texts_too_small_to_classify_cause_a_warning(lines, write_files, caplog):
    read_inputs(write_files(aa=lines["en"][:150], bb=lines["en"][150:300]), "utf-8", None)
    assert "may be in the same language" in caplog.text


@pytest.mark.parametrize(("language", "expects_warning"), [("en", True), ("fr", False)])
def test_vectors_of_one_language_cause_a_warning(
    lines, write_files, caplog, language, expects_warning
):
    def format_vectors(sentences):
        words = dict.fromkeys(re.findall(r"\w+", " ".join(sentences).lower()))
        return [f"{len(words)} 2", *(f"{word} {i}.5 1.0" for i, word in enumerate(words))]

    files = write_files(
        aa=format_vectors(lines["en"][:750]), bb=format_vectors(lines[language][750:])
    )
    read_inputs(files, "utf-8", 1_000)
    assert ("may be in the same language" in caplog.text) is expects_warning
