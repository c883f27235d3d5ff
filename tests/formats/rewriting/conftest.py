from pathlib import Path

import pytest

from fewglot.formats.rewriting.passages import LineTranslation
from fewglot.formats.rewriting.translation import translate_document


class FakeTranslator:
    """Translates files from `en` into `fr` with a function of a line, and records the lines."""

    def __init__(self):
        self.lines = []

    def __call__(self, file, output, translate=str.upper, *, target="fr", **options):
        def translate_lines(lines, ids):
            self.lines += lines
            estimate = (0.25, ["too_short", "repetition"]) if options.get("has_confidence") else ()
            return [LineTranslation(translate(line), *estimate) for line in lines]

        return translate_document(file, output, ("en", target), translate_lines, **options)

    def rewrite(self, name, content, translate=str.upper, *, existing=None, **options):
        """Return the output for a file `name` that holds `content`, as text or bytes like it."""
        is_text = isinstance(content, str)
        path = Path(name.partition("#")[0])
        output = Path(f"out{path.suffix}")
        path.write_bytes(content.encode() if is_text else content)
        output.unlink(missing_ok=True)
        if existing is not None:
            output.write_bytes(existing.encode() if isinstance(existing, str) else existing)
        self.result = self(name, output, translate, **options)
        return output.read_bytes().decode() if is_text else output.read_bytes()


@pytest.fixture
def fake(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return FakeTranslator()
