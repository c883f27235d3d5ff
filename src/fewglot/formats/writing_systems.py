"""The language tags by which FieldWorks Language Explorer identifies writing systems."""

import logging
import re
import unicodedata

log = logging.getLogger(__name__)

_WELL_FORMED_TAG = re.compile(
    r"[a-z]{2,3}(?:-[a-z]{4})?(?:-[a-z]{2}|-\d{3})?(?:-[a-z\d]{5,8}|-\d[a-z\d]{3})*"
    r"(?:-x(?:-[a-z\d]{1,8})+)?",
    re.IGNORECASE | re.ASCII,
)
"""BCP 47: language, script, region, variants and private use."""


def make_language_tag(language: str, index: int) -> str:
    """Return `language` if it is a language tag, and otherwise a private-use tag for it."""
    if _WELL_FORMED_TAG.fullmatch(tag := language.replace("_", "-")):
        return tag
    letters = re.sub("[^a-z0-9]", "", unicodedata.normalize("NFKD", language.casefold()))
    is_unchanged = letters == language.casefold() and len(letters) <= 8
    tag = f"qaa-x-{letters}" if is_unchanged else f"qaa-x-{letters[:8] or 'lang'}-{index + 1}"
    log.warning(
        f"'{language}' is not a language tag, so it is written as {tag}. "
        "To use the writing system of a FLEx project, give its code in place of this name."
    )
    return tag
