"""The package imports lazily, and only the command line names its flags."""

import ast
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fewglot

PACKAGE_DIRECTORY = Path(fewglot.__file__).parent
COMMAND_LINE_PACKAGES = {"cli", "demo"}
FLAG = re.compile(r"(?<![\w-])(?:--[a-z][a-z-]*|-o\b)")
SHELL_COMMAND = re.compile(r"(?:Run|with): (?:fewglot|pip|hf) .*")
"""A message may end in a complete shell command, which is the same for Python callers."""


def find_flags(source):
    """Return (line number, flag) for each flag in a string of `source`, docstrings excepted."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return [
        (node.lineno, flag)
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
        for flag in FLAG.findall(SHELL_COMMAND.sub("", node.value))
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('raise UserError(f"--beam {beam}: too small.")', [(1, "--beam")]),
        ('log.warning("Choose another path with -o.")', [(1, "-o")]),
        ('log.warning("--moses needs it. Run: pip install --upgrade x")', [(1, "--moses")]),
        ('"""Shown as `--beam 0`."""', []),
    ],
)
def test_flag_detection(source, expected):
    assert find_flags(source) == expected


@pytest.mark.slow
def test_library_strings_contain_no_command_line_flags():
    paths = [path.relative_to(PACKAGE_DIRECTORY) for path in PACKAGE_DIRECTORY.rglob("*.py")]
    violations = [
        f"{path}:{line_number}: {flag}"
        for path in paths
        if path.parts[0] not in COMMAND_LINE_PACKAGES
        for line_number, flag in find_flags((PACKAGE_DIRECTORY / path).read_text("utf-8"))
    ]
    assert not violations, "Use errors.format_option:\n" + "\n".join(violations)


def test_import_and_dir_load_no_heavy_dependency():
    script = "import sys, fewglot; print(*dir(fewglot)); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    public_names, modules = map(str.split, output.splitlines())
    assert public_names == sorted(fewglot.__all__)
    assert not {"numpy", "pydantic", "torch"} & set(modules)


@pytest.mark.parametrize("name", fewglot.__all__)
def test_public_name_resolves_and_pickles(name):
    value = getattr(fewglot, name)
    assert value.__name__ == name and pickle.loads(pickle.dumps(value)) is value
