"""The decisions in a review sheet."""

from collections.abc import Sequence

from fewglot.config import FilePath
from fewglot.dictionary.decisions import Decision
from fewglot.formats.decoding import Encodings
from fewglot.formats.review_sheet import ReviewSheet


def read_review_sheet(
    file: FilePath, languages: Sequence[str], encoding: Encodings = "utf-8"
) -> list[Decision]:
    """Return the decisions in `file` (.xlsx, .ods, .csv or .tsv), which may be none.

    Its header must name two of `languages`. Ambiguous or conflicting rows raise a UserError.
    """
    sheet = ReviewSheet.from_file(file, languages, encoding)
    if (direction := sheet.find_direction(languages)) is None:
        raise sheet.make_header_error(languages)
    decisions: list[Decision] = []
    for row in sheet.read_rows(languages):
        if row.accepted and row.rejected:
            corrections = tuple(row.accepted)
            decisions += (
                Decision(*direction, row.source, word, "correct", corrections)
                for word in row.rejected
            )
        else:
            decisions += (Decision(*direction, row.source, w, "accept") for w in row.accepted)
            decisions += (Decision(*direction, row.source, w, "reject") for w in row.rejected)
    return list(dict.fromkeys(decisions))
