"""`make install` passes pip's configuration on to uv."""

import runpy
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "scripts" / "install_packages.py"
PIP_CONFIGURATION = r""":env:.index-url='file:///environment/simple?a=b'
global.extra-index-url='\nfile:///first\nfile:///second'
global.find-links='/wheels /other-wheels'
global.index-url='file:///overridden'
global.progress-bar='off'
"""


def test_pip_options_become_uv_variables_with_the_precedence_of_pip():
    build_uv_environment = runpy.run_path(str(SCRIPT))["build_uv_environment"]
    assert build_uv_environment(PIP_CONFIGURATION) == {
        "UV_EXTRA_INDEX_URL": "file:///first file:///second",
        "UV_FIND_LINKS": "/wheels,/other-wheels",
        "UV_INDEX_STRATEGY": "unsafe-best-match",
        "UV_INDEX_URL": "file:///environment/simple?a=b",
    }
