"""The entry point: command registration, standard streams, logging and exit codes."""

import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from fewglot.cli import dictionary, files, inference, training, translation
from fewglot.cli.flags import format_flag
from fewglot.errors import UserError, option_formatter

EXIT_USER_ERROR = 2
EXIT_INTERRUPTED = 130
_GC_THRESHOLD = 100_000
"""At the default threshold, garbage collection takes a quarter of a model's loading time."""

app = App(
    name="fewglot",
    help="Dictionaries, translators and parsers for languages that have little data.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
train_app = app.command(App(name="train", help="Train a model."))
train_app.command(training.translator)
train_app.command(training.parser)
_COMMANDS: list[Callable[..., object]] = [
    training.demo,
    training.embed,
    training.align,
    training.finetune,
]
_COMMANDS += [files.check, files.convert, dictionary.lookup, dictionary.align_words]
_COMMANDS += [dictionary.gloss, translation.translate, inference.parse]
for command in [*_COMMANDS, inference.evaluate, inference.export, inference.serve]:
    app.command(command)


def main() -> None:
    """Configure the streams and logging, run the command in `sys.argv`, and exit."""
    gc.set_threshold(_GC_THRESHOLD)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    logger = logging.getLogger("fewglot")
    logger.addHandler(_StderrHandler())
    logger.setLevel(logging.INFO)
    sys.exit(run_command(sys.argv[1:]))


def run_command(arguments: Sequence[str]) -> int:
    """Run the command that `arguments` name, and return its exit code."""
    try:
        with option_formatter.set(format_flag):
            exit_code: int | None = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        return _report_error(f"{error} See --help.")
    except UserError as error:
        return _report_error(str(error))
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except OSError as error:
        # Flushing the remaining buffer at exit would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0 if isinstance(error, BrokenPipeError) else _report_error(str(error))
    return exit_code or 0


def _report_error(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return EXIT_USER_ERROR


class _StderrHandler(logging.Handler):
    """Looks up `sys.stderr` for each record, since the progress bar replaces it while active."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)
