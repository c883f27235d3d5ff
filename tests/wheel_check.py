"""Installs the wheel in a clean environment outside the checkout, and smoke-tests it (slow)."""

import json
import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parent.parent


def check_license_metadata(wheel: Path) -> None:
    (distribution,) = distributions(path=[str(wheel)])
    assert distribution.metadata["License-Expression"] == "MIT AND CC-BY-SA-4.0"
    file_names = distribution.metadata.get_all("License-File")
    license_text = "".join(distribution.read_text(f"licenses/{name}") for name in file_names)
    for expected in ("MIT License", "Attribution-ShareAlike 4.0 International", "UD_English-EWT"):
        assert expected in license_text, expected
    assert distribution.locate_file("fewglot/parse/universal/LICENSE.txt").is_file()


def main(work_directory: Path) -> None:
    def run_command(*command: object, input_text: str = "") -> str:
        options = {"cwd": work_directory, "check": True, "text": True, "stdout": subprocess.PIPE}
        return subprocess.run(list(map(str, command)), input=input_text, **options).stdout

    run_command(sys.executable, "-m", "build", "--wheel", "--outdir", work_directory, ROOT)
    run_command(sys.executable, "-m", "venv", "venv")
    (wheel,), fewglot = work_directory.glob("*.whl"), work_directory / "venv" / "bin" / "fewglot"
    check_license_metadata(wheel)
    pip = fewglot.with_name("pip")
    run_command(pip, "install", "-q", "-c", ROOT / "constraints.txt", f"{wheel}[all]")
    assert "Verdict: worked" in run_command(fewglot, "demo", "-o", "demo")
    tree = run_command(fewglot, "parse", "universal", input_text="Der Hund schläft im Garten.")
    assert "\tHund\t_\tNOUN\t_\t_\t3\tnsubj" in tree
    command = [fewglot, "serve", "demo/translator", "demo/alignment", "universal", "--port", "0"]
    with subprocess.Popen(command, cwd=work_directory, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            for path in ("/", "/docs", "/page/main.js"):
                assert urlopen(url + path).read()
            response = json.load(
                urlopen(f"{url}/translate", b"q=The+girl+buys+a+car.&source=en&target=fr")
            )
            assert "voiture" in response["translatedText"]
            assert json.load(urlopen(f"{url}/parse", b"q=It+works.&draw=true"))["drawing"]
        finally:
            server.terminate()
    print(f"{wheel.name} runs the demo, parse universal and serve.")

    # Unlike the wheel, this installs only committed files. The dependencies are reused.
    run_command(pip, "uninstall", "-q", "-y", "fewglot")
    run_command(
        pip, "install", "-q", "-c", ROOT / "constraints.txt", f"fewglot @ git+{ROOT.as_uri()}"
    )
    assert "Verdict: worked" in run_command(fewglot, "demo", "-o", "demo-from-git")
    assert (
        run_command(fewglot, "parse", "universal", input_text="Der Hund schläft im Garten.") == tree
    )
    print("An installation from git runs the demo and parse universal.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(temporary_directory))
