"""The manual's commands and programs run as they are written, and its links resolve."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fewglot

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FIXTURES = ROOT / "tests" / "fixtures" / "format-4"
# A run of two steps does not work, and exit 3 says so.
PRELUDE = """set -eo pipefail
pip() { :; }
fewglot() { python -m shortcuts "$@" || [ $? = 3 ]; }
"""


def extract_code_blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def working_directory(pair, lines, treebank, tmp_path):
    """A directory with the files that the manual names."""
    for name, language in ("english.txt", "en"), ("french.txt", "fr"), ("text.txt", "fr"):
        first_lines = pair[language].read_text("utf-8").splitlines(keepends=True)[:300]
        (tmp_path / name).write_text("".join(first_lines), "utf-8")
    for start, name in enumerate(["dev", "test", "train"]):
        for language in ("en", "fr"):
            split_lines = lines[language][20 * start :][: 20 + 80 * (name == "train")]
            (tmp_path / f"{name}.{language}").write_text("\n".join(split_lines), "utf-8")
    for start, name in enumerate(["corrected", "corrected2", "test", "train"]):
        shutil.copy(treebank("en", 20 * start, 20 * start + 20), tmp_path / f"{name}.conllu")
    (words,) = extract_code_blocks(ROOT / "docs" / "tutorial-dictionary.md", "csv")
    for name in ("words.csv", "held-back.csv"):
        (tmp_path / name).write_text(words, "utf-8")
    write_paratext_project(
        tmp_path / "SOURCE", {"41MAT": lines["en"][:100], "42MRK": lines["en"][100:110]}
    )
    write_paratext_project(tmp_path / "TARGET", {"41MAT": lines["fr"][:100]})
    return tmp_path


def write_paratext_project(directory, verses_by_book):
    directory.mkdir()
    naming = f'<Naming PrePart="" PostPart="{directory.name}.SFM" BookNameForm="41MAT"/>'
    (directory / "Settings.xml").write_text(f"<ScriptureText>{naming}</ScriptureText>")
    for book, verses in verses_by_book.items():
        body = "".join(f"\\v {number} {text}\n" for number, text in enumerate(verses, start=1))
        content = f"\\id {book[2:]}\n\\c 1\n\\s A heading\n\\p\n{body}"
        (directory / f"{book}{directory.name}.SFM").write_text(content, "utf-8")


def run_command(working_directory, *command):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    module_path = os.pathsep.join(map(str, [Path(__file__).parent, ROOT / "src"]))
    env = os.environ | {"PATH": path, "PYTHONPATH": module_path}
    result = subprocess.run(command, cwd=working_directory, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "names",
    [
        "../README",
        "tutorial-dictionary tutorial-translator",
        "tutorial-paratext",
        "tutorial-treebank",
        "tutorial-experiment",
    ],
)
def test_commands_of_a_page_run_in_order(working_directory, forked_python, names):
    script = [
        block
        for name in names.split()
        for block in extract_code_blocks(ROOT / "docs" / f"{name}.md", "sh")
    ]
    prelude = PRELUDE.replace("python", shlex.join(forked_python))
    assert "Verdict" in run_command(working_directory, "bash", "-c", prelude + "".join(script))


@pytest.mark.slow
def test_python_examples_run(working_directory, forked_python):
    fewglot.load(FIXTURES / "translator").export(working_directory / "exported")
    programs = [block for page in PAGES for block in extract_code_blocks(page, "python")]
    assert "la fille achète une voiture." in run_command(
        working_directory, *forked_python, "-c", "".join(["import shortcuts\n", *programs])
    )


def test_every_link_target_exists():
    def list_anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in list_anchors(target)), (
                page,
                file,
                anchor,
            )
