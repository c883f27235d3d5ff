"""Loading model directories of any kind."""

import logging
from pathlib import Path

from fewglot.config import FilePath
from fewglot.errors import UserError, format_option
from fewglot.parse import UNIVERSAL_PARSER_DIRECTORY, UNIVERSAL_PARSER_NAME
from fewglot.storage.directory import WEIGHTS_FILE, ModelDirectory
from fewglot.storage.metadata import ModelKind
from fewglot.translate import EngineName
from fewglot.verdict import CheckCode
lazy from fewglot.dictionary.alignment import Alignment
lazy from fewglot.parse.parser import Parser
lazy from fewglot.translate.translator import Translator

log = logging.getLogger(__name__)


def load(
    path: FilePath, *, device: str = "auto", engine: EngineName = "auto"
) -> Alignment | Translator | Parser:
    """Return the model in the directory `path`, or the packaged parser for the name `universal`.

    `device` and `engine` select where and how a translator or parser runs.
    """
    kind = read_model_kind(path)
    if kind == "alignment":
        return load_alignment(path)
    if kind == "parser":
        return load_parser(path, device=device, engine=engine)
    return load_translator(path, device=device, engine=engine)


def read_model_kind(path: FilePath) -> ModelKind:
    """Return the kind of the model at `path`, without loading its weights."""
    return _locate_model(path).read_metadata().kind


def load_alignment(path: FilePath, *, warn: bool = True) -> Alignment:
    """Return the alignment at `path`. With `warn`, log a warning if its verdict is negative."""
    return Alignment.from_directory(_open_model(path, "alignment", command="align", warn=warn))


def load_translator(
    path: FilePath, *, device: str = "auto", engine: EngineName = "auto"
) -> Translator:
    """Return the translator at `path`, to run on `device` with `engine`."""
    directory = _open_model(path, "translator", command="train translator")
    return Translator.from_directory(directory, device, engine)


def load_parser(path: FilePath, *, device: str = "auto", engine: EngineName = "auto") -> Parser:
    """Return the parser at `path`, to run on `device`. The `engine` pytorch means float32."""
    directory = _open_model(path, "parser", command="train parser")
    if engine not in ("auto", "pytorch"):
        raise UserError(
            f"{format_option('engine', engine)}: a parser takes auto or pytorch.",
            code="invalid_option",
            parameter="engine",
        )
    return Parser.from_directory(directory, device, exact=engine == "pytorch")


def _locate_model(path: FilePath) -> ModelDirectory:
    """Resolve the name `universal` to the packaged parser. `./universal` is a directory."""
    return ModelDirectory.locate_model(
        UNIVERSAL_PARSER_DIRECTORY if path == UNIVERSAL_PARSER_NAME else Path(path)
    )


def _open_model(path: FilePath, kind: ModelKind, command: str, warn: bool = True) -> ModelDirectory:
    directory = _locate_model(path)
    metadata = directory.read_metadata()
    if metadata.kind != kind:
        raise UserError(
            f"{path} holds a model of the kind '{metadata.kind}', and this needs the kind "
            f"'{kind}'. Create one with: fewglot {command}",
            code="wrong_model_kind",
        )
    if metadata.verdict is None and kind != "alignment" and directory.has_file(WEIGHTS_FILE):
        log.warning(
            f"{path} is from a run that has not ended. "
            f"Continue it with {format_option('resume', True)}."
        )
    if warn and metadata.verdict and not metadata.verdict.worked:
        has_initial_weights = CheckCode.IMPROVEMENT in metadata.verdict.failed_codes
        advice = (
            "It holds the model that it started from"
            if has_initial_weights
            else "Do not trust its output"
        )
        log.warning(f"{path} is from a run that did not work. {advice}.")
    return directory
