"""Arguments and options that several commands share, and their parsers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from fewglot.errors import UserError
from fewglot.translate import EngineName
lazy from fewglot.formats.file_arguments import split_column_name

InputFileArgument = Annotated[
    str | None, Parameter(help="FILE or FILE#NAME. Default: standard input.")
]
ModelDirectoryArgument = Annotated[Path, Parameter(help="A model directory.")]
ModelArgument = Annotated[
    str, Parameter(help="A model directory, or universal for the packaged parser.")
]
LanguageOption = Annotated[
    str | None, Parameter(name="--lang", help="The input's language. Aligned vectors need it.")
]
TextArguments = Annotated[
    str, Parameter(name="LANG=FILE", help="Text, one file for each language.")
]
InputArguments = Annotated[
    str, Parameter(name="LANG=FILE", help="Raw text or vectors, for each language.")
]
PairsOption = Annotated[
    tuple[tuple[str, str], ...],
    Parameter(help="L1=FILE L2=FILE, a text and its translation. May be repeated."),
]
DevOption = Annotated[
    tuple[tuple[str, str], ...],
    Parameter(help="L1=FILE L2=FILE, the validation set. Default: held-out training pairs."),
]
JsonOption = Annotated[bool, Parameter(name="--json", help="Print one JSON object.")]
OutputOption = Annotated[
    Path, Parameter(name=["--output", "-o"], help="The model directory to write.")
]
SourceOption = Annotated[str, Parameter(name="--from", help="The language to translate from.")]
TargetOption = Annotated[str, Parameter(name="--to", help="The language to translate into.")]
BeamOption = Annotated[int, Parameter(help="The beam size of the search. 1 is greedy and fastest.")]
EngineOption = Annotated[
    EngineName, Parameter(help="auto is the fastest, in int8 where it can. pytorch is float32.")
]
ShortlistOption = Annotated[
    bool, Parameter(help="Faster: restrict the output vocabulary to each batch's likely words.")
]
DeviceOption = Annotated[str, Parameter(help="auto, cpu, cuda or cuda:N.")]
EncodingOption = Annotated[
    tuple[str, ...],
    Parameter(
        help="FILE=NAME for one file, or NAME for all the others, such as cp1252. May be repeated. "
        "UTF-8, and UTF-16 with a byte order mark, need none."
    ),
]
SamplesOption = Annotated[
    bool, Parameter(help="Quote sentences of your data in the report. Do not share such a report.")
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class CommandRunOptions:
    minutes: float | None = None
    """Wall-clock budget for the whole command. The schedule is fitted to it."""
    steps: int | None = None
    """Budget in training steps. On a CPU the run is then reproducible bit for bit."""
    recipe: str | None = None
    """The name of a packaged recipe, or a TOML file of settings."""
    overrides: Annotated[tuple[str, ...], Parameter(name="--set")] = ()
    """One setting as key=value. May be repeated."""
    seed: int = 0
    """The random seed."""
    device: DeviceOption = "auto"
    resume: bool = False
    """Resume the run in the output directory from its checkpoint."""
    overwrite: bool = False
    """Replace the model in the output directory once the new one is complete."""
    encoding: EncodingOption = ()

    def to_kwargs(self) -> dict[str, Any]:
        """Return the options as keyword arguments of a training function."""
        return {
            "minutes": self.minutes,
            "steps": self.steps,
            "recipe": self.recipe,
            "settings": parse_settings(self.overrides),
            "seed": self.seed,
            "device": self.device,
            "resume": self.resume,
            "overwrite": self.overwrite,
            "encoding": parse_encodings(self.encoding),
        }


def parse_settings(arguments: Sequence[str]) -> dict[str, str]:
    """Return the value of each key in the key=value `arguments`."""
    return dict(_split_assignment(argument, "key=value") for argument in arguments)


def parse_encodings(arguments: Sequence[str]) -> dict[str | None, str]:
    """Return the encodings by file. Under None is that of a bare NAME, for all other files."""
    encodings: dict[str | None, str] = {}
    for argument in arguments:
        file, _, name = argument.rpartition("=")
        encodings[_expand_path(file) if file else None] = name
    return encodings


def parse_language_files(arguments: Sequence[str]) -> dict[str, str]:
    """Return the file of each language in the LANG=FILE `arguments`."""
    files: dict[str, str] = {}
    for argument in arguments:
        language, file = _split_assignment(argument, "LANG=FILE, such as en=english.txt")
        if language in files:
            raise UserError(
                f"'{language}' is given twice. Join its files into one.", code="duplicate_language"
            )
        files[language] = _expand_path(file)
    return files


def group_files_by_language(
    arguments: Sequence[str], language: str | None = None
) -> dict[str, list[str]]:
    """Return the files of each language in `arguments`. A bare FILE is in `language`, if set."""
    files: dict[str, list[str]] = {}
    for argument in arguments:
        is_bare = language and ("=" not in argument or split_column_name(argument)[0].exists())
        name, file = (language, argument) if is_bare else _split_assignment(argument, "LANG=FILE")
        files.setdefault(str(name), []).append(_expand_path(file))
    return files


def resolve_direction(
    source: str | None, target: str | None, languages: Sequence[str]
) -> tuple[str, str]:
    """Return (`source`, `target`). Either may be None if there are only two `languages`."""
    if len(languages) > 2 and not (source and target):
        raise UserError(
            f"Name two of {', '.join(languages)} with --from and --to.", code="missing_direction"
        )
    source = source or next(language for language in languages if language != target)
    return source, target or next(language for language in languages if language != source)


def _expand_path(file: str) -> str:
    """Expand a leading ~, which some shells leave unexpanded after =."""
    return f"{Path.home()}{file[1:]}" if file.startswith("~/") else file  # Path would alter a #NAME


def _split_assignment(argument: str, expected_syntax: str) -> tuple[str, str]:
    name, _, value = argument.partition("=")
    if not name.strip() or not value:
        raise UserError(
            f"'{argument}' should have the form {expected_syntax}.", code="invalid_syntax"
        )
    return name.strip(), value
