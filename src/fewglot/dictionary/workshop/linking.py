"""Word links for the user's sentence pairs, in batches of bounded size."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from fewglot.data.documents import Document, PlainText
from fewglot.dictionary.decisions import select_pairs
from fewglot.dictionary.workshop.interface import Dictionary, detect_other_language
from fewglot.dictionary.workshop.tokens import LineTokenizer
from fewglot.errors import UserError
from fewglot.formats.decoding import Encodings
from fewglot.formats.iterables import TextInput, get_input_name
from fewglot.formats.pairing import align_sides
from fewglot.formats.selection import open_inputs
lazy from fewglot.word_alignment.aligner import WordAligner
lazy from fewglot.word_alignment.links import CorpusLinks
lazy from fewglot.word_alignment.tokenized import TokenizedText
lazy from fewglot.word_alignment.training import train_aligner

log = logging.getLogger(__name__)

_BATCH_TOKEN_COUNT = 200_000
_TRAINING_TOKEN_COUNT = 2_000_000
"""The size of the first batch, if an aligner has to be trained on it."""
_MIN_SEED_CONFIDENCE = 0.3
_SAMPLE_PAIR_COUNT = 50

type Link = tuple[int, int, float]
"""(source token index, target token index, probability). Indices start at 0."""


class RawPair(NamedTuple):
    """A sentence pair as its files have it. `reference` is its id, or its line number."""

    reference: str
    source: str
    target: str


class LinkedPair(NamedTuple):
    """A sentence pair's tokens, and the links between them in source order."""

    reference: str
    source_tokens: Sequence[str]
    target_tokens: Sequence[str]
    links: Sequence[Link]

    def format_row(self, show_tokens: bool = False) -> str:
        """Return a line in Pharaoh format. `show_tokens` prepends three tab-separated columns."""
        links = " ".join([f"{i}-{j}" for i, j, _ in self.links])
        if not show_tokens:
            return f"{links}\n"
        # A tag or placeholder is one token, even if it contains spaces.
        sides = self.source_tokens, self.target_tokens
        source, target = (" ".join(t.replace(" ", "␣") for t in tokens) for tokens in sides)
        return f"{self.reference}\t{source}\t{target}\t{links}\n"


def read_raw_pairs(
    dictionary: Dictionary, files: Mapping[str, TextInput], encoding: Encodings
) -> Iterator[RawPair]:
    """Return the pairs of the two `files`: every line, or every unit of a file with both sides.

    Units of two structured files are paired by reference, and those on one side only are skipped.
    A file in another language of `dictionary` raises a UserError.
    """
    pairs = _iterate_pairs(files, encoding)
    sample = list(islice(pairs, _SAMPLE_PAIR_COUNT))
    for side, (language, file) in enumerate(files.items(), start=1):
        if detected := detect_other_language(dictionary, [pair[side] for pair in sample], language):
            raise UserError(
                f"the text is given as '{language}', but it is in '{detected}'. "
                "Check which file goes with which language.",
                code="wrong_language",
                path=get_input_name(file, language),
            )
    return chain(sample, pairs)


def link_files(
    dictionary: Dictionary, files: Mapping[str, TextInput], tokenized: bool, encoding: Encodings
) -> Iterator[LinkedPair]:
    """Return the links of each pair of `files`. See `Alignment.align_words`."""
    if not isinstance(files, Mapping) or len(files) != 2:
        raise UserError(
            "Give a text and its translation, in two of the languages "
            f"{', '.join(dictionary.metadata.languages)}.",
            code="invalid_language_pair",
        )
    linker = PairLinker(dictionary, *files)
    linked_pairs = linker.link_pairs(
        read_raw_pairs(dictionary, files, encoding), by_chunk=tokenized
    )
    if not tokenized:
        return (linked for _, linked in linked_pairs)
    return (linker.project_links(raw, linked) for raw, linked in linked_pairs)


class PairLinker:
    """Links pairs with the model's aligner, or else with one that it trains on the first batch."""

    def __init__(self, dictionary: Dictionary, source: str, target: str) -> None:
        dictionary.metadata.check_direction(source, target)
        self._dictionary, self._direction = dictionary, (source, target)
        self._vocabularies = [dictionary.get_vocabulary(name) for name in self._direction]
        self.tokenizers = [LineTokenizer(item.orthography) for item in self._vocabularies]
        self.has_saved_aligner = dictionary.has_aligner(source, target)
        self._trained_aligner: WordAligner | None = None

    def link_pairs(
        self, pairs: Iterable[RawPair], *, by_chunk: bool = False
    ) -> Iterator[tuple[RawPair, LinkedPair]]:
        """Yield each of `pairs` with its links. `by_chunk` tokenizes between spaces only."""
        tokenize_source, tokenize_target = (
            item.tokenize_chunks if by_chunk else item.tokenize_line for item in self.tokenizers
        )
        remaining_pairs = iter(pairs)
        token_limit = _BATCH_TOKEN_COUNT if self.has_saved_aligner else _TRAINING_TOKEN_COUNT
        while True:
            batch, sources, targets = [], [], []
            for pair in remaining_pairs:
                batch.append(pair)
                sources.append(tokenize_source(pair.source))
                targets.append(tokenize_target(pair.target))
                token_limit -= 1 + len(sources[-1]) + len(targets[-1])
                if token_limit <= 0:
                    break
            if not batch:
                return
            links = self._link_batch(sources, targets).select_final().iterate_sentences()
            references = (pair.reference for pair in batch)
            linked_pairs = map(LinkedPair, references, sources, targets, links, strict=True)
            yield from zip(batch, linked_pairs, strict=True)
            token_limit = _BATCH_TOKEN_COUNT

    def project_links(self, pair: RawPair, linked: LinkedPair) -> LinkedPair:
        """Return the links of `linked` between the space-separated chunks of `pair`."""
        chunks = pair.source.split(), pair.target.split()
        if (chunks[0], chunks[1]) == (linked.source_tokens, linked.target_tokens):
            return linked
        sources, targets = map(
            LineTokenizer.map_tokens_to_chunks, self.tokenizers, chunks, strict=True
        )
        probabilities: dict[tuple[int, int], float] = {}
        for i, j, probability in linked.links:
            if min(key := (sources[i], targets[j])) >= 0:
                probabilities[key] = max(probability, probabilities.get(key, 0))
        links = [(*key, probability) for key, probability in sorted(probabilities.items())]
        return LinkedPair(pair.reference, *chunks, links)

    def _link_batch(self, sources: list[list[str]], targets: list[list[str]]) -> CorpusLinks:
        if self.has_saved_aligner:
            return self._dictionary.link_tokens(*self._direction, sources, targets)
        source, target = (
            TokenizedText.from_tokens(map(vocabulary.fold_case, tokens) for tokens in sentences)
            for vocabulary, sentences in zip(self._vocabularies, (sources, targets), strict=True)
        )
        if self._trained_aligner:
            return self._trained_aligner.align_pairs(source, target)
        log.info(
            f"The model was not trained on pairs of {' and '.join(self._direction)}, so the links "
            f"are learned from its confident entries and from these {len(source):,} pairs."
        )
        entries = self._dictionary.stream(source.words, *self._direction, top=1, warn=False)
        accepted = [entry[:2] for entry in entries if entry.score >= _MIN_SEED_CONFIDENCE]
        rejected = select_pairs(self._dictionary.decisions, self._direction, "reject")
        self._trained_aligner, links = train_aligner(
            source,
            target,
            accepted_pairs=self._fold_pairs(accepted),
            rejected_pairs=self._fold_pairs(rejected),
        )
        return links

    def _fold_pairs(self, pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        sources, targets = self._vocabularies
        return [(sources.fold_case(source), targets.fold_case(target)) for source, target in pairs]


def _iterate_pairs(files: Mapping[str, TextInput], encoding: Encodings) -> Iterator[RawPair]:
    first, second = sides = open_inputs(files, encoding)
    if isinstance(first.content, PlainText) and isinstance(second.content, PlainText):
        yield from _zip_lines(first.content, second.content)
    elif isinstance(first.content, Document) and first.content is second.content:
        for unit in first.content.units:
            yield RawPair(unit.id, *(unit.texts.get(side.column_name, "") for side in sides))
    else:
        yield from (RawPair(unit.id, *unit.texts.values()) for unit in align_sides(sides))


def _zip_lines(first: PlainText, second: PlainText) -> Iterator[RawPair]:
    """Yield every pair of lines, even if one or both are empty. Unequal counts raise at the end."""
    rows = enumerate(zip_longest(first.lines, second.lines), start=1)
    for number, (source, target) in rows:
        if source is None or target is None:
            # Blank lines at the end of the longer file do not count.
            surplus = chain([(number, (source, target))], rows)
            if count := max(
                (n for n, row in surplus if (row[0] or row[1] or "").strip()), default=0
            ):
                longer, shorter = (second, first) if source is None else (first, second)
                raise UserError(
                    "Parallel files need the same number of lines, but "
                    f"{longer.name} has {count}, {shorter.name} has {number - 1}.",
                    code="line_count_mismatch",
                )
            return
        yield RawPair(str(number), source, target)
