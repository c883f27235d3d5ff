"""The commands that train models. Lazy imports keep `--help` fast."""

import logging
import os
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import fewglot
from fewglot.cli.arguments import (
    CommandRunOptions,
    DevOption,
    InputArguments,
    ModelDirectoryArgument,
    OutputOption,
    PairsOption,
    SamplesOption,
    TextArguments,
    group_files_by_language,
    parse_language_files,
)
from fewglot.runtime.process_group import is_distributed_launch
from fewglot.translate import FineTuningObjective
lazy from fewglot.demo.run import run_demo
lazy from fewglot.verdict import Verdict

log = logging.getLogger(__name__)

EXIT_VERDICT_FAILED = 3
_DEFAULT_OPTIONS = CommandRunOptions()


def demo(
    *,
    output: Annotated[
        Path | None, Parameter(name=["--output", "-o"], help="Save its texts and models here.")
    ] = None,
) -> int:
    """Train on generated text in four languages and show the results. Needs no files."""
    return 0 if run_demo(print, output).worked else EXIT_VERDICT_FAILED


def embed(
    text: Annotated[str, Parameter(help="The text: FILE or FILE#NAME.")],
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"], help="The .vec file to write.")],
    options: CommandRunOptions = _DEFAULT_OPTIONS,
) -> None:
    """Train skip-gram word vectors with fastText, and write them in word2vec's text format."""
    kwargs = options.to_kwargs()
    steps, device, resume = map(kwargs.pop, ("steps", "device", "resume"))
    if steps or resume or device not in ("auto", "cpu"):
        log.warning("fastText runs whole epochs on the CPU: no --steps, --device or --resume.")
    print(f"{output}: {fewglot.embed(text, output, **kwargs)}")


def align(
    *texts: InputArguments,
    output: OutputOption,
    pairs: PairsOption = (),
    review: Path | None = None,
    method: Literal["auto", "cooccurrence", "adversarial", "self-learning", "procrustes"]
    | None = None,
    seed_words: tuple[str, ...] = (),
    options: CommandRunOptions = _DEFAULT_OPTIONS,
) -> int:
    """Learn a dictionary from raw text, vectors or pairs. The first language is the anchor.

    Parameters
    ----------
    review
        A marked review sheet from export. Without other input it updates the output's alignment.
    method
        auto, the default, is cooccurrence for raw text and self-learning for vectors.
    seed_words
        LANG=FILE, a word list between the anchor and LANG. May be repeated.
    """
    files, word_lists = parse_language_files(texts), parse_language_files(seed_words)
    model = fewglot.align(
        files,
        output,
        pairs=[parse_language_files(file_pair) for file_pair in pairs],
        review=review,
        method=method,
        seed_words=word_lists,
        **options.to_kwargs(),
    )
    return _report_verdict(model.verdict)


def translator(
    *texts: TextArguments,
    output: OutputOption,
    pairs: PairsOption = (),
    dev: DevOption = (),
    alignment: Annotated[Path | None, Parameter(help="Start from this alignment.")] = None,
    samples: SamplesOption = False,
    options: CommandRunOptions = _DEFAULT_OPTIONS,
) -> int:
    """Train a translator between all the languages given, from raw text, pairs or both."""
    model = fewglot.train_translator(
        parse_language_files(texts),
        output,
        pairs=[parse_language_files(file_pair) for file_pair in pairs],
        dev=[parse_language_files(file_pair) for file_pair in dev],
        alignment=alignment,
        samples=samples,
        **options.to_kwargs(),
    )
    return _report_verdict(model.verdict)


def finetune(
    model_directory: ModelDirectoryArgument,
    /,
    *,
    output: OutputOption,
    pairs: PairsOption,
    dev: DevOption = (),
    objective: FineTuningObjective | None = None,
    samples: SamplesOption = False,
    options: CommandRunOptions = _DEFAULT_OPTIONS,
) -> int:
    """Fine-tune a translator from the pairs' first language to their second, if dev scores rise.

    Parameters
    ----------
    objective
        adversarial is the default; likelihood is plain continued training.
    """
    model = fewglot.finetune(
        model_directory,
        output,
        pairs=[parse_language_files(file_pair) for file_pair in pairs],
        dev=[parse_language_files(file_pair) for file_pair in dev],
        objective=objective,
        samples=samples,
        **options.to_kwargs(),
    )
    return _report_verdict(model.verdict)


def parser(
    *treebanks: Annotated[str, Parameter(name="LANG=CONLLU", help="A language may have several.")],
    output: OutputOption,
    dev: tuple[str, ...] = (),
    unlabeled: tuple[str, ...] = (),
    encoder: str | None = None,
    gold_tags: bool = False,
    start: str | None = None,
    samples: SamplesOption = False,
    options: CommandRunOptions = _DEFAULT_OPTIONS,
) -> int:
    """Train a dependency parser for every language that its encoder knows.

    Parameters
    ----------
    dev
        [LANG=]CONLLU, the validation set. Default: held-out training trees.
    unlabeled
        LANG=FILE, raw text or CoNLL-U whose trees are not read. May be repeated.
    encoder
        A name on the Hugging Face hub, a directory with such a model, or an alignment.
    gold_tags
        Read the UPOS column, here and when parsing, instead of predicting it.
    start
        Continue training this parser: a model directory, or universal.
    """
    files = group_files_by_language(treebanks)
    model = fewglot.train_parser(
        files,
        output,
        dev=group_files_by_language(dev, next(iter(files), None)),
        unlabeled=group_files_by_language(unlabeled),
        encoder=encoder,
        gold_tags=gold_tags,
        start=start,
        samples=samples,
        **options.to_kwargs(),
    )
    return _report_verdict(model.verdict)


def _report_verdict(verdict: Verdict | None) -> int:
    """Print `verdict` on rank 0, and return its exit code."""
    if not is_distributed_launch() or os.environ["RANK"] == "0":  # all ranks have one verdict
        print(verdict)
    return 0 if verdict and verdict.worked else EXIT_VERDICT_FAILED
