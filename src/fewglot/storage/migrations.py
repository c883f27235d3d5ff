"""Conversion of the meta.json of formats 1 to 4 to the current schema."""

from typing import Any

from fewglot.verdict import Check, CheckCode

_AGREEMENT_PREFIX = "agreement "
_INITIAL_WEIGHTS_PHRASE = "starting weights are kept"


def migrate_metadata(fields: dict[str, Any]) -> dict[str, Any]:
    """Return `fields`, the content of a meta.json, with typed checks in its verdict."""
    verdict = fields.get("verdict")
    if not isinstance(verdict, dict) or "checks" in verdict:
        return fields
    checks = []
    measures = list(verdict["measures"].items())
    for index, reason in enumerate(verdict["reasons"]):
        status, _, message = reason.partition(": ")
        language, check_measures = None, {} if index else dict(measures)
        if fields.get("kind") == "alignment":  # one reason and one measure for each language
            name, value = measures[index]
            language, check_measures = name.removeprefix(_AGREEMENT_PREFIX), {name: value}
            code = CheckCode.AGREEMENT
        elif _INITIAL_WEIGHTS_PHRASE in message:
            code = CheckCode.IMPROVEMENT
        else:
            code = CheckCode.UNCLASSIFIED
        passed = status == "ok"
        checks.append(
            Check(
                code=code,
                passed=passed,
                message=message,
                language=language,
                measures=check_measures,
            )
        )
    return fields | {"verdict": {"checks": checks}}
