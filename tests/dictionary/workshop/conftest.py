"""A generated parallel text in which the English word `bank` has two translations."""

import random

import pytest

import fewglot
from fewglot.cli.app import run_command

WORDS = {
    **{"dog": "avu", "dogs": "avuwo", "horse": "sɔ", "horses": "sɔwo", "child": "ɖevi"},
    **{"woman": "nyɔnu", "farmer": "agbledela", "hunter": "adela", "goat": "gbɔ̃", "king": "fiʼa"},
    **{"high priest": "nunɔlagã", "river bank": "tɔsisi kpo", "money bank": "ga dzraɖoƒe"},
}
VERBS = {"sees": "kpɔa", "follows": "dzea", "remembers": "ɖoŋku", "calls": "yɔa", "finds": "fɔa"}


@pytest.fixture(scope="session")
def parallel_lines():
    """The English and the translated lines, by language."""
    generator, lines = random.Random(0), {"en": [], "xx": []}
    for _ in range(400):
        first, second, third = generator.sample(list(WORDS.items()), 3)
        verb = generator.choice(list(VERBS.items()))
        terms = [first, verb, second, *[("and", "kple"), third] * generator.randint(0, 1)]
        for side, language in enumerate(lines):
            lines[language].append(" ".join(term[side] for term in terms).capitalize() + ".")
    return lines


@pytest.fixture(scope="session")
def pair_files(parallel_lines, write_files):
    return write_files(**parallel_lines)


@pytest.fixture(scope="session")
def pair_arguments(pair_files):
    return [f"{language}={path}" for language, path in pair_files.items()]


@pytest.fixture(scope="session")
def model_directory(pair_files, train_once):
    return train_once("workshop", lambda output: fewglot.align({}, output, pairs=pair_files))


@pytest.fixture(scope="session")
def model(model_directory):
    return fewglot.load(model_directory)


@pytest.fixture
def run_fewglot(capsys):
    """Return a function that runs a command successfully and returns its output lines."""

    def run_arguments(*arguments):
        capsys.readouterr()
        exit_code = run_command(list(map(str, arguments)))
        output = capsys.readouterr()
        assert exit_code == 0, output.err
        return output.out.splitlines()

    return run_arguments
