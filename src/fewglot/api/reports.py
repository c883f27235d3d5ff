"""The content of each kind of report. Sentences of the user's data appear only on request."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, permutations
from statistics import fmean

from fewglot.api.lifecycle import Run
from fewglot.data.bitext import Bitext, expand_directions
from fewglot.data.corpus import Corpus
from fewglot.data.sentence import Sentence
from fewglot.dictionary.alignment import Alignment
from fewglot.pages.charts import Chart
from fewglot.pages.report import ReportTable, write_report
from fewglot.storage.directory import ModelDirectory
lazy from fewglot.parse.model.examples import encode_sentences
lazy from fewglot.parse.parser import Parser
lazy from fewglot.translate.translator import Translator

_SAMPLE_COUNT, _MAX_DIRECTIONS = 5, 6
_MAX_SAMPLE_CHARACTERS = 300
_TABLE_ENTRY_COUNT, _CHART_ENTRY_COUNT, _CHART_POINT_COUNT = 20, 2_000, 20
_ENTRY_HEADER = "Word", "First entry", "Confidence", "Links", "Stem"


def write_alignment_report(directory: ModelDirectory) -> None:
    """Write the report of the alignment in `directory`, with entries and confidence by rank."""
    model = Alignment.from_directory(directory)
    anchor, *other_languages = model.languages
    tables, charts = [], []
    for source, target in (
        pair for name in other_languages for pair in ((name, anchor), (anchor, name))
    ):
        entries = list(islice(model.stream(None, source, target, top=1), _CHART_ENTRY_COUNT))
        table_entries = _sample_evenly(entries, _TABLE_ENTRY_COUNT)
        column_count = len(_ENTRY_HEADER) if model.has_aligner(source, target) else 3
        rows = [
            (e.source, e.target, f"{e.score:.2f}", str(e.link_count), e.stem)[:column_count]
            for e in table_entries
        ]
        title, bin_size = f"{source} to {target}", max(1, len(entries) // _CHART_POINT_COUNT)
        header = _ENTRY_HEADER[:column_count]
        tables.append(ReportTable(f"{title}, from frequent words to rarer ones", header, rows))
        bins = ((i, entries[i : i + bin_size]) for i in range(0, len(entries), bin_size))
        points = ((i + len(chunk), fmean(entry.score for entry in chunk)) for i, chunk in bins)
        charts.append(Chart.from_points(f"confidence, {title}", "rank by frequency", points))
    write_report(directory, tables, charts=charts)


def write_translator_report(
    run: Run, dev: Sequence[Bitext], corpora: Mapping[str, Corpus] | None = None
) -> None:
    """Write the report of `run`. Any samples are from `dev`, or without it from `corpora`."""
    tables: list[ReportTable] = []
    if run.options.samples:
        model = Translator.from_directory(run.directory, run.options.device)
        samples = _translate_dev_sets(model, dev) if dev else _translate_text(model, corpora or {})
        tables += islice(samples, _MAX_DIRECTIONS)
    write_report(run.directory, tables)


def write_parser_report(run: Run, dev: Mapping[str, list[Sentence]]) -> None:
    """Write the report of `run`. Any samples are parses of `dev`, the dev trees by language."""
    trees = []
    if run.options.samples:
        predictor = Parser.from_directory(run.directory, run.options.device).predictor
        for language, gold in islice(dev.items(), _MAX_DIRECTIONS):
            short = [sentence for sentence in gold if 3 < len(sentence) < 16] or gold
            sample = _sample_evenly(short, _SAMPLE_COUNT)
            trees += predictor.parse_sentences(
                sample, encode_sentences(sample, language, predictor.vocabulary)
            )
    write_report(run.directory, trees=trees)


def _translate_dev_sets(model: Translator, dev: Sequence[Bitext]) -> Iterator[ReportTable]:
    for bitext in expand_directions(dev):
        source, target = bitext.languages
        if target in model.metadata.list_target_languages(source):
            candidates = _sample_evenly(bitext.lines, 100)
            short = [pair for pair in candidates if len(pair[0]) < _MAX_SAMPLE_CHARACTERS]
            pairs = _sample_evenly(short, _SAMPLE_COUNT)
            outputs = model.translate([line for line, _ in pairs], source, target)
            rows = [(pair[0], output, pair[1]) for pair, output in zip(pairs, outputs, strict=True)]
            header = "Input", "Output", "Reference"
            yield ReportTable(f"{source} to {target}, from the dev set", header, rows)


def _translate_text(model: Translator, corpora: Mapping[str, Corpus]) -> Iterator[ReportTable]:
    for source, target in permutations(corpora, 2):
        corpus, orthography = corpora[source], corpora[source].orthography
        sentences = _sample_evenly(list(islice(next(corpus.iterate_chunks()), 500)), _SAMPLE_COUNT)
        lines = [
            orthography.restore(orthography.detokenize([corpus.vocabulary.words[i] for i in ids]))
            for ids in sentences
        ]
        rows = list(zip(lines, model.translate(lines, source, target), strict=True))
        yield ReportTable(
            f"{source} to {target}, from the training text", ("Input", "Output"), rows
        )


def _sample_evenly[T](items: Sequence[T], count: int) -> Sequence[T]:
    return items[:: max(1, len(items) // count)][:count]
