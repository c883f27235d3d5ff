"""The `train_translator` function, which selects the job that fits its inputs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fewglot.api.lifecycle import RunOptions, execute_run
from fewglot.api.models import load_translator
from fewglot.api.supervised import SupervisedJob
from fewglot.api.translation_routing import is_supervised, read_saved_subwords
from fewglot.api.unsupervised import UnsupervisedJob
from fewglot.config import FilePath, apply_defaults, load_settings
from fewglot.formats.decoding import Encodings
from fewglot.formats.iterables import TextInput
from fewglot.formats.parallel import ParallelFiles
from fewglot.training.budget import Budget
from fewglot.translate.settings import TranslatorSettings
lazy from fewglot.translate.translator import Translator


def train_translator(
    texts: Mapping[str, TextInput],
    output: FilePath,
    *,
    pairs: ParallelFiles = (),
    dev: ParallelFiles = (),
    alignment: FilePath | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    recipe: FilePath | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
    resume: bool = False,
    overwrite: bool = False,
    encoding: Encodings = "utf-8",
    samples: bool = False,
) -> Translator:
    """Train a translator between all the languages, save it in `output`, and return it.

    `texts` maps languages to raw text. Each item of `pairs` and `dev` maps two languages to
    parallel text. Any text is a path or an iterable of lines. `samples` puts sentences of the data
    into the report. A run that did not work returns a translator too: see its `verdict`.
    """
    options = RunOptions(
        output=output,
        budget=Budget(minutes, steps),
        seed=seed,
        device=device,
        resume=resume,
        overwrite=overwrite,
        encoding=encoding,
        samples=samples,
    )
    requested = load_settings(TranslatorSettings, "translator", recipe, settings)
    saved = requested
    if resume and (subwords := read_saved_subwords(Path(output))) is not None:
        saved = apply_defaults(requested, {"vocabulary.subwords": subwords})
    if is_supervised(saved, texts, pairs, alignment is not None, encoding):
        execute_run(SupervisedJob(requested, texts, pairs, dev), options)
    else:
        execute_run(UnsupervisedJob(requested, texts, pairs, dev, alignment), options)
    return load_translator(output, device=device)
