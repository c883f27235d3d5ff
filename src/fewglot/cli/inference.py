"""The commands that run models. Lazy imports keep `--help` fast."""

import json
import logging
import sys
from collections.abc import Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fewglot
from fewglot.cli.arguments import (
    BeamOption,
    DeviceOption,
    EncodingOption,
    EngineOption,
    JsonOption,
    LanguageOption,
    ModelArgument,
    ModelDirectoryArgument,
    PairsOption,
    ShortlistOption,
    group_files_by_language,
    parse_encodings,
    parse_language_files,
    parse_settings,
    resolve_direction,
)
from fewglot.cli.tables import format_scores
from fewglot.dictionary import DEFAULT_EXPORT_TOP, DICTIONARY_SUFFIXES
from fewglot.errors import UserError
from fewglot.parse import UNNAMED_LANGUAGE
from fewglot.translate import DEFAULT_BEAM_SIZE
lazy from fewglot.api.models import load_alignment, load_parser, load_translator, read_model_kind
lazy from fewglot.parse.reading import check_first_sentences
lazy from fewglot.server.runner import run_server

log = logging.getLogger(__name__)


def parse(
    model_directory: ModelArgument,
    file: Annotated[Path | None, Parameter(help="The input. Default: standard input.")] = None,
    /,
    *,
    language: LanguageOption = None,
    keep_heads: bool = False,
    confidence: bool = False,
    least_certain_first: bool = False,
    skip: tuple[Path, ...] = (),
    engine: EngineOption = "auto",
    device: DeviceOption = "auto",
    encoding: EncodingOption = (),
) -> None:
    """Parse CoNLL-U or raw text, and write CoNLL-U.

    Parameters
    ----------
    keep_heads
        Keep the heads, relations and tags that are filled in, and complete the trees around them.
    confidence
        Add to MISC the probability that each word's head and relation are correct.
    least_certain_first
        Sort the sentences by their mean confidence.
    skip
        CoNLL-U whose sentences are skipped, such as those you have corrected. May be repeated.
    """
    if file:
        check_first_sentences(file, parse_encodings(encoding), language)
    sentences = load_parser(model_directory, device=device, engine=engine).stream(
        file,
        language,
        keep_heads=keep_heads,
        confidence=confidence,
        least_certain_first=least_certain_first,
        skip=skip,
        encoding=parse_encodings(encoding),
    )
    sys.stdout.writelines(map(str, sentences))


def evaluate(
    model_directory: ModelArgument,
    /,
    *files: str,
    source: Annotated[str | None, Parameter(name="--from")] = None,
    target: Annotated[str | None, Parameter(name="--to")] = None,
    beam: BeamOption = DEFAULT_BEAM_SIZE,
    shortlist: ShortlistOption = False,
    engine: EngineOption = "auto",
    moses: Annotated[bool, Parameter(help="Add lower-cased, Moses-tokenized BLEU.")] = False,
    language: LanguageOption = None,
    by_relation: bool = False,
    against: str | None = None,
    language_test: bool = False,
    as_json: JsonOption = False,
    device: DeviceOption = "auto",
    encoding: EncodingOption = (),
) -> None:
    """Score an alignment by P@k, a translator by BLEU and chrF, or a parser by UAS and LAS.

    Parameters
    ----------
    files
        For an alignment, a word list. For a translator, LANG=SOURCE LANG=REFERENCE.
        For a parser, [LANG=]CONLLU, any number of them.
    source
        An alignment's language to translate from. Default, with two languages: the anchor.
    target
        An alignment's language to translate into. Default, with two languages: the other one.
    by_relation
        Add a parser's precision and recall for each relation.
    against
        A baseline parser. Adds the gain over it, and a paired permutation test.
    language_test
        Add the accuracy of predicting a word's language from the parser's hidden states.
    """
    if read_model_kind(model_directory) == "parser":
        treebanks = group_files_by_language(files, language or UNNAMED_LANGUAGE)
        for file in chain(*treebanks.values()):
            check_first_sentences(Path(file), parse_encodings(encoding))
    elif language or by_relation or against or language_test:
        raise UserError(
            "--lang, --by-relation, --against and --language-test are for parsers.",
            code="unsupported_option",
        )
    model = fewglot.load(model_directory, device=device, engine=engine)
    scores: Mapping[str, object]
    if isinstance(model, fewglot.Alignment):
        if len(files) != 1:
            raise UserError(
                "Give one word list, such as: pairs.tsv --from en --to fr", code="invalid_arguments"
            )
        direction = resolve_direction(source, target, model.languages)
        log.info(f"From {direction[0]} to {direction[1]}")
        scores = model.evaluate(files[0], *direction, encoding=parse_encodings(encoding))
    elif not isinstance(model, fewglot.Translator):
        scores = model.evaluate(
            treebanks,
            by_relation=by_relation,
            against=load_parser(against, device=device, engine=engine) if against else None,
            language_test=language_test,
            encoding=parse_encodings(encoding),
        )
    elif len(files) != 2 or source or target:
        raise UserError(
            "Give a source and its reference, such as en=test.en fr=test.fr.",
            code="invalid_arguments",
        )
    else:
        source_file, reference_file = parse_language_files(files).items()
        scores = model.evaluate(
            source_file,
            reference_file,
            beam=beam,
            shortlist=shortlist,
            moses=moses,
            encoding=parse_encodings(encoding),
        )
    print(json.dumps(scores, ensure_ascii=False) if as_json else format_scores(scores))


def export(
    model_directory: ModelDirectoryArgument,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    source: Annotated[str | None, Parameter(name="--from")] = None,
    target: Annotated[str | None, Parameter(name="--to")] = None,
    pairs: PairsOption = (),
    top: int = DEFAULT_EXPORT_TOP,
    min_confidence: float | None = None,
    writing_systems: tuple[str, ...] = (),
    vectors: tuple[str, ...] = (),
    overwrite: Annotated[bool, Parameter(help="Replace an earlier export, if unedited.")] = False,
    encoding: EncodingOption = (),
) -> None:
    """Write a dictionary for review or for FLEx, word2vec files, or CTranslate2 models.

    Parameters
    ----------
    output
        A review sheet (.xlsx), a dictionary for FLEx (.lift), or else a directory for an
        alignment's word2vec files or a translator's CTranslate2 models.
    source
        The language of the headwords. Default, with two languages: the first.
    target
        The language of the translations. Default, with two languages: the other one.
    pairs
        L1=FILE L2=FILE, a text and its translation, for examples. May be repeated.
    top
        The largest number of unreviewed translations per word.
    min_confidence
        The confidence that an unreviewed entry needs. Default: 0.2, but a sheet has every word's
        best translation.
    writing_systems
        LANG=CODE, the code of a language in the FLEx project. May be repeated.
    vectors
        LANG=FILE. Map these vectors into the shared space and write them instead.
    """
    if output.suffix.lower() in DICTIONARY_SUFFIXES or source or target or pairs or writing_systems:
        if vectors:
            raise UserError(
                "--vectors writes a directory of word2vec files. Omit it for a dictionary.",
                code="unsupported_option",
            )
        model = load_alignment(model_directory)
        path = model.export_dictionary(
            output,
            *resolve_direction(source, target, model.languages),
            pairs=[parse_language_files(files) for files in pairs],
            top=top,
            min_confidence=min_confidence,
            writing_systems=parse_settings(writing_systems),
            overwrite=overwrite,
            encoding=parse_encodings(encoding),
        )
        print(path)
        return
    if read_model_kind(model_directory) == "translator" and not vectors:
        print(
            *load_translator(model_directory, device="cpu").export(output, overwrite=overwrite),
            sep="\n",
        )
        return
    vector_files = parse_language_files(vectors)
    exported_files = load_alignment(model_directory).export(
        output, vectors=vector_files, overwrite=overwrite, encoding=parse_encodings(encoding)
    )
    print(*exported_files.values(), sep="\n")


def serve(
    *models: ModelArgument,
    port: int = 8000,
    host: str = "127.0.0.1",
    api_key: Annotated[str | None, Parameter(env_var="FEWGLOT_API_KEY")] = None,
    engine: EngineOption = "auto",
    device: DeviceOption = "auto",
) -> None:
    """Serve a web page and an HTTP API, whose translation routes are LibreTranslate's.

    Parameters
    ----------
    port
        The TCP port. 0 selects any free port.
    host
        The address to listen on. A non-loopback address needs an API key.
    api_key
        The key that every request must include.
    """
    run_server(models, host, port, api_key, device, engine, partial(print, flush=True))
