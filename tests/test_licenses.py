"""The licence metadata (PEP 639). `wheel_check.py` checks it in a built wheel."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
LICENSE_TITLES = {
    "MIT": "Permission is hereby granted, free of charge",
    "CC-BY-SA-4.0": "Attribution-ShareAlike 4.0 International Public License",
}


def test_license_files_contain_each_license_and_the_treebank_attribution():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    text = "".join((ROOT / name).read_text("utf-8") for name in project["license-files"])
    for identifier in project["license"].split(" AND "):
        assert LICENSE_TITLES[identifier] in text
    assert "github.com/UniversalDependencies/UD_English-EWT" in text
