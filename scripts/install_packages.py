"""Install packages into the running interpreter's environment: `install_packages.py ARGUMENT...`.

uv downloads and unpacks in parallel, which matters for PyTorch's gigabytes. It does not read pip's
configuration, so this script passes it on. If uv fails, pip installs the packages instead.
"""

import ast
import os
import subprocess
import sys
from pathlib import Path

PIP = sys.executable, "-m", "pip"
CONSTRAINTS_FILE = Path(__file__).parents[1] / "constraints.txt"
INSTALL_ARGUMENTS = "install", "--quiet", "--constraint", str(CONSTRAINTS_FILE)
PIP_SECTIONS = "global", "install", ":env:"
"""In order of increasing precedence."""
UV_VARIABLES = {
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "default-timeout": "UV_HTTP_TIMEOUT",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "index-url": "UV_INDEX_URL",
    "no-index": "UV_OFFLINE",
    "proxy": "ALL_PROXY",
    "timeout": "UV_HTTP_TIMEOUT",
    "trusted-host": "UV_INSECURE_HOST",
}


def build_uv_environment(pip_configuration: str) -> dict[str, str]:
    """Return uv's environment variables for `pip_configuration`, as `pip config list` prints it."""
    entries = dict(line.split("=", 1) for line in pip_configuration.splitlines())
    # Like pip, consider all indexes, and not only the first that has a package.
    variables = {"UV_INDEX_STRATEGY": "unsafe-best-match"}
    for section in PIP_SECTIONS:
        for option, variable in UV_VARIABLES.items():
            if value := ast.literal_eval(entries.get(f"{section}.{option}", "''")):
                variables[variable] = value.strip().replace("\n", " ")
    if "UV_FIND_LINKS" in variables:
        variables["UV_FIND_LINKS"] = ",".join(variables["UV_FIND_LINKS"].split())
    return variables


def install_packages(arguments: list[str]) -> None:
    """Install what `arguments` name, at the versions in `CONSTRAINTS_FILE`."""
    pip_install = *PIP, *INSTALL_ARGUMENTS, "--no-compile"
    try:
        subprocess.run([*pip_install, "--only-binary", ":all:", "uv"], check=True)
        pip_configuration = subprocess.check_output([*PIP, "config", "list"], text=True)
        uv_install = sys.executable, "-m", "uv", "pip", *INSTALL_ARGUMENTS
        subprocess.run(
            [*uv_install, "--python", sys.executable, *arguments],
            env=os.environ | build_uv_environment(pip_configuration),
            check=True,
        )
    except subprocess.CalledProcessError:
        print("Installation with uv failed. Retrying with pip.", file=sys.stderr)
        subprocess.run([*pip_install, *arguments], check=True)


if __name__ == "__main__":
    install_packages(sys.argv[1:])
