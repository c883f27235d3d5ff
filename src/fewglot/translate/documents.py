"""Connects a translator's drafts with the rewriting of files."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from fewglot.config import FilePath
from fewglot.formats.decoding import Encodings
from fewglot.formats.rewriting.passages import LineTranslation
from fewglot.formats.rewriting.translation import FileTranslation, translate_document
from fewglot.translate.drafts.reporting import report_flags
from fewglot.translate.drafts.result import Draft


def draft_file(
    stream_drafts: Callable[[Iterable[str]], Iterator[Draft]],
    file: FilePath | None,
    output: FilePath,
    languages: tuple[str, str],
    *,
    has_confidence: bool,
    use_tags: bool,
    encoding: Encodings,
) -> FileTranslation:
    """Call `translate_document` with `stream_drafts`. Flags that are not written are logged."""
    stream_drafts(())  # refuses invalid languages and options before any file is read

    def translate_lines(lines: Sequence[str], ids: Sequence[str]) -> Iterator[LineTranslation]:
        drafts = stream_drafts(lines)
        if has_confidence:
            return (LineTranslation(d.text, d.confidence, d.flags) for d in drafts)
        return map(LineTranslation, report_flags(drafts, ids.__getitem__))

    return translate_document(
        file,
        output,
        languages,
        translate_lines,
        has_confidence=has_confidence,
        use_tags=use_tags,
        encoding=encoding,
    )
