"""Property tests of the readers: any input is read or raises a UserError, in bounded memory."""

import subprocess
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewglot import UserError
from fewglot.data.vocabulary import Vocabulary
from fewglot.formats.conllu import read_conllu
from fewglot.formats.parallel import open_parallel_lines
from fewglot.formats.text import read_lines
from fewglot.formats.word2vec import read_vector_rows
from fewglot.formats.word_lists import LanguageColumn, read_word_list
from fewglot.text.tokenization import normalize_line

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-4"
WORDS = st.text("abọ̀é'ह्", min_size=1, max_size=5).map(normalize_line)
LINES = st.lists(st.lists(WORDS, max_size=3).map(" ".join), max_size=5)
LINE_ENDINGS = st.sampled_from(["\n", "\r\n", " \n", "\u00a0\r\n"])
FRAGMENTS = [
    "1",
    "2",
    "0",
    "-",
    "1.5",
    "nan",
    "_",
    "\t",
    "\t_" * 4,
    " ",
    ",",
    ";",
    '"',
    "#",
    "a",
    "b",
    "\n",
    "\r",
]
ARBITRARY_TEXT = st.lists(
    st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8"), max_size=40
).map("".join)


@pytest.fixture(scope="module")
def write_file(tmp_path_factory):
    directory = tmp_path_factory.mktemp("any")

    def write_text(text, name="file"):
        (directory / name).write_bytes(text.encode())
        return directory / name

    return write_text


def serialize_lines(lines, data):
    text = "".join(line + data.draw(LINE_ENDINGS) for line in lines)
    return data.draw(st.sampled_from(["", "\ufeff"])) + unicodedata.normalize("NFD", text)


@given(LINES, st.data())
@pytest.mark.slow
def test_read_lines_normalizes_bom_line_endings_and_nfd(write_file, lines, data):
    actual = list(read_lines(write_file(serialize_lines([*lines, "end"], data))))
    assert actual == [*map(normalize_line, lines), "end"]


@given(LINES, st.integers(0, 2), st.data())
@pytest.mark.slow
def test_parallel_lines_stay_aligned(write_file, lines, blank_count, data):
    source_lines, target_lines = [*lines, "end"], [*reversed(lines), "fin"]
    files = {
        "a": write_file(serialize_lines(source_lines + [""] * blank_count, data)),
        "b": write_file(serialize_lines(target_lines, data), "b"),
    }
    assert [tuple(map(normalize_line, pair)) for pair in open_parallel_lines(files)] == list(
        zip(map(normalize_line, source_lines), map(normalize_line, target_lines), strict=True)
    )


@given(
    st.lists(st.lists(WORDS | st.sampled_from(["#", "_", "a b"]), min_size=1, max_size=4)),
    LINE_ENDINGS,
)
def test_conllu_round_trips(sentences, line_ending):
    blocks = (
        [
            "# c",
            *(f"{i + 1}\t{form}\t_\t_\t_\t_\t{i}\tdep\t_\t_" for i, form in enumerate(forms)),
            "",
        ]
        for forms in sentences
    )
    lines = [line for block in blocks for line in block]
    parsed = read_conllu([line + line_ending.replace("\u00a0", "") for line in lines], "file")
    assert "".join(map(str, parsed)) == "".join(f"{line}\n" for line in lines)


@given(ARBITRARY_TEXT)
@pytest.mark.slow
def test_readers_raise_only_user_errors(write_file, text):
    file, lines = write_file(text), text.split("\n")
    columns = (LanguageColumn(word, Vocabulary([word], [1])) for word in "ab")
    for run_reader in (
        lambda: read_lines(file),
        lambda: read_conllu(lines, "file"),
        lambda: read_vector_rows(lines, "file"),
        lambda: read_word_list(file, *columns, "utf-8"),
    ):
        with suppress(UserError):
            list(run_reader())


MEMORY_LIMITED_SCRIPT = """
import resource, sys
from fewglot.cli.app import run_command
import fewglot
fewglot.load(sys.argv[2], device="cpu")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
sys.exit(run_command(sys.argv[1:]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("command", "producer_command", "message"),
    [
        (
            "translate translator --from en --to fr",
            "yes word | tr -d '\\n'",
            "5,000,000 characters",
        ),
        ("translate translator --from en --to fr --beam 1000000000", "yes", "from 1 to 100"),
        ("parse parser --lang en", "yes word | tr -d '\\n'", "5,000,000 characters"),
        ("parse parser --lang en", "seq 1 inf | sed 's/$/\\ta" + "\\t_" * 8 + "/'", "2,000 words"),
    ],
)
@pytest.mark.slow
def test_unbounded_input_is_rejected_within_a_memory_limit(
    forked_python, command, producer_command, message
):
    with subprocess.Popen(producer_command, shell=True, stdout=subprocess.PIPE) as producer:
        result = subprocess.run(
            [*forked_python, "-c", MEMORY_LIMITED_SCRIPT, *command.split(), "--device", "cpu"],
            stdin=producer.stdout,
            cwd=FIXTURES,
            capture_output=True,
            text=True,
            timeout=100,
        )
    assert result.returncode == 2 and message in result.stderr, result.stderr


@pytest.mark.parametrize("command", ["parse", "evaluate"])
@pytest.mark.slow
def test_oversized_file_is_rejected_before_pytorch_is_imported(command, tmp_path):
    file = tmp_path / "long.conllu"
    file.write_text("".join(f"{i}\ta" + "\t_" * 8 + "\n" for i in range(1, 2_002)))
    program = sys.executable, "-X", "importtime", "-m", "fewglot"
    result = subprocess.run([*program, command, "universal", file], capture_output=True, text=True)
    assert result.returncode == 2 and "2,000 words" in result.stderr
    assert " numpy\n" in result.stderr and " torch\n" not in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads /dev/stdin")
@pytest.mark.slow
def test_pipe_given_as_a_file_loses_no_sentence(forked_python):
    command = *forked_python, "-m", "fewglot", "parse", "parser", "/dev/stdin", "--lang", "en"
    text = "The girl buys a car.\n" * 3
    result = subprocess.run(command, input=text, cwd=FIXTURES, capture_output=True, text=True)
    assert result.stdout.count("\tgirl\t") == 3, result.stderr
