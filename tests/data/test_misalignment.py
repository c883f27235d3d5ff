import random
import re

import pytest

from fewglot import UserError
from fewglot.data.misalignment import check_line_alignment
from fewglot.formats.parallel import read_bitexts


def parse_line_range(message):
    return [int(number.replace(",", "")) for number in re.findall(r"line (\d[\d,]*)", message)[:2]]


@pytest.mark.parametrize(
    ("rows", "expected_range", "expected_offset"),
    [
        ([*range(700), *range(701, 1_401)], [700, 1_400], "1 line earlier"),
        ([*range(2), *range(3, 1_401)], [3, 1_400], "1 line earlier"),
        ([*range(300), *range(1_450, 1_454), *range(300, 1_396)], [300, 1_400], "4 lines later"),
        ([*range(500), *range(502, 700), 0, 1, *range(700, 1_400)], [500, 700], "2 lines earlier"),
        ([*range(800), *range(860, 1_460)], [860, 1_400], "60 lines earlier"),
    ],
)
@pytest.mark.slow
def test_shifted_files_are_rejected(lines, write_files, rows, expected_range, expected_offset):
    files = write_files(en=lines["en"][:1_400], de=[lines["de"][row] for row in rows])
    with pytest.raises(UserError, match=expected_offset) as error:
        read_bitexts(files, "utf-8")
    assert error.value.code == "misaligned_lines"
    assert parse_line_range(str(error.value)) == pytest.approx(expected_range, abs=15)


def test_short_shift_at_the_end_is_a_warning(lines, write_files, caplog):
    read_bitexts(
        write_files(en=lines["en"][:-1], de=lines["de"][:-45] + lines["de"][-44:]), "utf-8"
    )
    assert parse_line_range(caplog.messages[0]) == pytest.approx([1_455, 1_499], abs=15)


def test_line_numbers_count_blank_lines(lines, write_files):
    english, german = ([""] * 300 + lines[language] for language in ("en", "de"))
    with pytest.raises(UserError) as error:
        read_bitexts(write_files(en=english[:-1], de=german[:999] + german[1_000:]), "utf-8")
    assert error.value.code == "misaligned_lines"
    assert parse_line_range(str(error.value))[0] == pytest.approx(1_000, abs=15)


def test_shuffled_files_are_rejected(lines, write_files):
    shuffled = random.Random(0).sample(lines["fr"], len(lines["fr"]))
    with pytest.raises(UserError, match="do not seem to translate each other"):
        read_bitexts(write_files(en=lines["en"], fr=shuffled), "utf-8")


def test_aligned_files_cause_no_error_or_warning(lines, caplog):
    pairs = list(zip(lines["en"], lines["fr"], strict=True))
    rng = random.Random(0)
    words = ["x" * rng.randint(2, 12) for _ in pairs]
    for variant in (
        pairs,
        pairs[:1],
        pairs[:25],
        sorted(pairs),
        sorted(pairs, key=lambda pair: len(pair[0])),
        [pair for pair in pairs[:300] for _ in range(3)],
        pairs[:7] * 100,
        [(source, "字" * (len(target) // 3)) for source, target in pairs],
        list(zip(words, reversed(words), strict=True)),  # a word list
        list(zip(words, lines["en"], strict=True)),  # headwords and definitions
    ):
        check_line_alignment(variant, "files")
    assert not caplog.messages
