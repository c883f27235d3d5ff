"""Typed checks and errors, and options in the syntax of the interface that was called."""

import json
from pathlib import Path

import pytest

import fewglot
from fewglot import UserError, Verdict
from fewglot.cli.flags import format_flag
from fewglot.errors import format_option, option_formatter
from fewglot.storage.migrations import migrate_metadata
from fewglot.verdict import Check, CheckCode

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize(
    ("arguments", "python_syntax", "command_syntax"),
    [
        (["output"], "`output`", "-o"),
        (["gold_tags", True], "gold_tags=True", "--gold-tags"),
        (["output", Path("model")], "output='model'", "-o model"),
        (["dev", {"en": "a", "fr": "b"}], "dev={'en': 'a', 'fr': 'b'}", "--dev en=a fr=b"),
    ],
)
def test_option_is_formatted_for_its_interface(arguments, python_syntax, command_syntax):
    with option_formatter.set(format_flag):
        assert format_option(*arguments) == command_syntax
    assert format_option(*arguments) == python_syntax


def test_error_starts_with_its_location():
    assert str(UserError("Bad row.", path=Path("a.txt"), line=3)) == "a.txt:3: Bad row."
    assert str(UserError("Empty.", path="a.txt")) == "a.txt: Empty."
    assert str(UserError("No input.")) == "No input."


def test_verdict_derives_its_fields_from_its_checks():
    checks = [
        Check(code=CheckCode.ROUND_TRIP, passed=True, message="high", measures={"bleu": 40}),
        Check(code=CheckCode.COPY_RATE, passed=False, message="copies", measures={"rate": 0.9}),
    ]
    saved = Verdict(checks=checks).model_dump_json()
    fields = json.loads(saved)
    assert fields["worked"] is False and fields["measures"] == {"bleu": 40, "rate": 0.9}
    assert fields["reasons"] == ["ok: high", "FAILED: copies"]
    assert Verdict.model_validate_json(saved).failed_codes == {CheckCode.COPY_RATE}


def test_old_alignment_verdict_gets_one_check_for_each_language():
    (check,) = fewglot.load(FIXTURES / "format-1" / "alignment").verdict.checks
    assert (check.code, check.language, check.passed) == (CheckCode.AGREEMENT, "fr", True)


def test_old_verdict_that_kept_the_initial_weights_is_recognized():
    reasons = ["FAILED: no gain. The starting weights are kept", "ok: 30 BLEU"]
    fields = {"kind": "translator", "verdict": {"reasons": reasons, "measures": {"p_value": 1}}}
    verdict = Verdict(**migrate_metadata(fields)["verdict"])
    assert verdict.failed_codes == {CheckCode.IMPROVEMENT} and verdict.reasons == reasons
