"""Reading, validating and splitting a parser's training, dev and unlabeled data."""

import logging
import zlib
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import chain, islice
from random import Random

from fewglot.config import FilePath
from fewglot.data.sentence import NO_HEAD, Sentence
from fewglot.errors import UserError, format_option
from fewglot.formats.decoding import Encodings
from fewglot.parse.reading import ParserInput, read_treebank
from fewglot.parse.settings import ParserSettings
from fewglot.parse.tokenizer import Tokenizer
from fewglot.text.duplicates import (
    find_independent,
    find_near_duplicates,
    has_enough_independent,
    normalize_words,
)
lazy from fewglot.parse.encoders.base import WordEncoder

log = logging.getLogger(__name__)

MIN_TREES = 10
_SMALL_TREEBANK_SIZE = 500
_SMALL_HELD_OUT_FRACTION, _LARGE_HELD_OUT_FRACTION, _MAX_HELD_OUT = 0.2, 0.05, 500
_MAX_DEV_TREES = 2_500
_UNTAGGED_WARNING_FRACTION, _MAX_UNTAGGED_FRACTION = 0.05, 0.5
_MIN_HELD_OUT = 10
_MAX_EXCLUDED_FRACTION = 0.25
"""Excluding a larger fraction of the dev trees is logged as a warning."""

type FilesByLanguage = Mapping[str, FilePath | Sequence[FilePath]]
"""One file or several for each language."""
type SentencesByLanguage = dict[str, list[Sentence]]


@dataclass(frozen=True)
class ParserData:
    """The training and dev trees of each language."""

    trees: SentencesByLanguage
    dev: SentencesByLanguage
    held_out_trees: SentencesByLanguage
    """The dev split of a small treebank. It validates a trial run, and the final run trains on it.
    """

    @cached_property
    def independent_rows(self) -> dict[str, list[int]]:
        """For each language, the indices in `dev` of the trees that count in scores.

        Excluded are near duplicates of `trees` in any language, and repeats within `dev`.
        """
        return {
            language: find_independent(
                list(map(_normalize_tree, sentences)),
                map(_normalize_tree, chain.from_iterable(self.trees.values())),
            )
            for language, sentences in self.dev.items()
        }

    @property
    def independent_dev(self) -> SentencesByLanguage:
        """The trees at `independent_rows`."""
        rows = self.independent_rows
        return {name: [self.dev[name][row] for row in rows[name]] for name in rows}

    def find_overlapping_language(self) -> str | None:
        """Return a language of `dev` with too few independent trees for a verdict, if any."""
        for language, rows in self.independent_rows.items():
            if not has_enough_independent(len(rows), len(self.dev[language])):
                return language
        return None

    @property
    def all_trees(self) -> SentencesByLanguage:
        """`trees` together with `held_out_trees`."""
        return {
            name: sentences + self.held_out_trees.get(name, [])
            for name, sentences in self.trees.items()
        }


def to_file_list(files: FilePath | Sequence[FilePath]) -> Sequence[FilePath]:
    """Return `files` as a sequence, also if it is a single path."""
    return files if isinstance(files, Sequence) and not isinstance(files, str) else [files]


def read_treebanks(files: FilesByLanguage, encoding: Encodings) -> SentencesByLanguage:
    """Return the sentences of the CoNLL-U `files`, concatenated for each language."""
    return {
        language: [
            sentence for file in to_file_list(paths) for sentence in read_treebank(file, encoding)
        ]
        for language, paths in files.items()
    }


def read_parser_data(
    treebanks: FilesByLanguage, dev: FilesByLanguage, encoding: Encodings, max_length: int
) -> ParserData:
    """Read `treebanks` and `dev`, dropping training trees of over `max_length` words.

    If `dev` is empty, a dev split is held out from `treebanks`.
    """
    trees, dev_trees = read_treebanks(treebanks, encoding), read_treebanks(dev, encoding)
    language_by_digest: dict[int, str] = {}
    for language, sentences in trees.items():
        if (
            other_language := language_by_digest.setdefault(_compute_digest(sentences), language)
        ) != language:
            raise UserError(
                f"{other_language} and {language} have the same trees. Give each its own file.",
                code="duplicate_treebank",
                parameter="treebanks",
            )
        trees[language] = usable = [s for s in sentences if len(s) <= max_length and _has_head(s)]
        headless_count = sum(sentence.heads.count(NO_HEAD) for sentence in usable)
        log.info(
            f"{language}: {len(usable):,} trees with {sum(map(len, usable)):,} words, "
            f"{headless_count:,} of "
            f"them without a head. Skipped: {len(sentences) - len(usable):,} sentences with no "
            f"head or over {max_length} words"
        )
        if not usable:
            raise UserError(
                f"{language} has no tree of at most {max_length} words (schedule.max_length).",
                code="no_usable_trees",
                parameter="treebanks",
            )
    if (count := sum(map(len, trees.values()))) < MIN_TREES:
        raise UserError(
            f"There are {count} trees, and training needs {MIN_TREES} or more.",
            code="too_few_trees",
            parameter="treebanks",
        )
    data = _use_dev_trees(trees, dev_trees, dev) if dev_trees else _hold_out_trees(trees)
    for language, rows in data.independent_rows.items():
        if excluded_count := len(data.dev[language]) - len(rows):
            exceeds_limit = excluded_count > _MAX_EXCLUDED_FRACTION * len(data.dev[language])
            log.log(
                logging.WARNING if exceeds_limit else logging.INFO,
                f"{language}: {excluded_count:,} of {len(data.dev[language]):,} dev trees are "
                "not scored: they are near duplicates of training trees, or repeated.",
            )
    return data


def _use_dev_trees(
    trees: SentencesByLanguage, dev: SentencesByLanguage, files: FilesByLanguage
) -> ParserData:
    dev = {name: _shuffle_items(filter(_has_head, dev[name]))[:_MAX_DEV_TREES] for name in dev}
    data = ParserData(trees, dev, {})
    if (language := data.find_overlapping_language()) is not None:
        total_count = len(dev[language])
        paths = ", ".join(map(str, to_file_list(files[language])))
        duplicate_count = total_count - len(data.independent_rows[language])
        raise UserError(
            f"{format_option('dev', paths)}: {duplicate_count:,} of {total_count:,} trees are "
            "duplicates or near duplicates of training trees or of each other, so they cannot "
            f"test the parser. Give other sentences, or omit {format_option('dev')} to hold out "
            "training trees.",
            code="dev_overlap",
            parameter="dev",
        )
    return data


def _hold_out_trees(trees: SentencesByLanguage) -> ParserData:
    # The split by text comes first, as the data digests of resumable runs depend on it.
    data = _split_trees(trees, {name: list(map(_join_forms, trees[name])) for name in trees})
    if data.find_overlapping_language() is not None:
        data = _split_trees(trees, {name: _group_trees(trees[name]) for name in trees})
    if not data.dev or not all(data.independent_rows.values()):
        raise UserError(
            f"There are too few distinct sentences for a dev split. Give {format_option('dev')}.",
            code="too_few_distinct_sentences",
            parameter="dev",
        )
    return data


def _split_trees(
    trees: SentencesByLanguage, groups: Mapping[str, Sequence[Hashable]]
) -> ParserData:
    """Hold out whole groups. `groups` has one key for each tree."""
    is_small = max(map(len, trees.values())) < _SMALL_TREEBANK_SIZE
    fraction = _SMALL_HELD_OUT_FRACTION if is_small else _LARGE_HELD_OUT_FRACTION
    max_count = max(_MAX_HELD_OUT // len(trees), _MIN_HELD_OUT)
    training = dict(trees)
    held_out: SentencesByLanguage = {}
    for language, sentences in trees.items():
        keys = _shuffle_items(dict.fromkeys(groups[language]))
        held_out_keys = set(keys[: min(int(fraction * len(keys)), max_count)])
        if len(held_out_keys) >= (1 if is_small else _MIN_HELD_OUT):
            keyed = list(zip(groups[language], sentences, strict=True))
            held_out[language] = [sentence for key, sentence in keyed if key in held_out_keys]
            training[language] = [sentence for key, sentence in keyed if key not in held_out_keys]
    return ParserData(training, held_out, held_out if is_small else {})


def _group_trees(sentences: Sequence[Sentence]) -> list[int]:
    """Return a group ID for each tree: that of its first near duplicate, or its own index."""
    words = list(map(_normalize_tree, sentences))
    groups = list(range(len(words)))
    for index, first_index in sorted(find_near_duplicates(words, words).items()):
        groups[index] = groups[first_index]
    return groups


def _normalize_tree(sentence: Sentence) -> tuple[str, ...]:
    return normalize_words(_join_forms(sentence))


def read_unlabeled(
    inputs: Mapping[str, Iterable[ParserInput]], tokenizer: Tokenizer, settings: ParserSettings
) -> SentencesByLanguage:
    """Return a reservoir sample of `unlabeled.max_words` words from each language's `inputs`.

    `tokenizer` splits raw text.
    """
    samples: SentencesByLanguage = {}
    max_words, max_length = settings.unlabeled.max_words, settings.schedule.max_length
    for language, language_inputs in inputs.items():
        rng, word_count, threshold = Random(0), 0, 0.0
        reservoir: list[tuple[float, Sentence]] = []
        for opened in language_inputs:
            for sentence in opened.read_sentences(tokenizer, language):
                if 0 < len(sentence) <= max_length and (priority := rng.random()) > threshold:
                    heappush(reservoir, (priority, sentence))
                    word_count += len(sentence)
                while word_count > max_words and len(reservoir) > 1:
                    threshold, dropped = heappop(reservoir)
                    word_count -= len(dropped)
        samples[language] = [sentence for _, sentence in sorted(reservoir)]
        if not reservoir:
            raise UserError(
                f"{format_option('unlabeled')}: {language} has no sentence of 1 to {max_length} "
                "words to train on.",
                code="no_unlabeled_sentences",
                parameter="unlabeled",
            )
        log.info(f"{language}: {word_count:,} words without trees")
    return samples


def check_readable(
    sentences: Sequence[Sentence],
    language: str | None,
    name: str,
    encoder: WordEncoder,
    tokenizer: Tokenizer,
    tags: Collection[str] | None,
) -> None:
    """Raise `UserError` if `encoder` does not cover `sentences` or their `language`.

    `name` identifies the input in messages. `tags` is the tag vocabulary of a parser that reads
    gold tags, or None.
    """
    encoder.check_language(language)
    forms = [tokenizer.normalize_forms(sentence.forms, language) for sentence in sentences]
    encoder.check_coverage(forms, language, name)
    if tags is not None and sentences:
        _check_tags(sentences, name, tags)


def _check_tags(sentences: Sequence[Sentence], name: str, known_tags: Collection[str]) -> None:
    tags = Counter(tag for sentence in sentences for tag in sentence.tags)
    unknown = {tag: count for tag, count in tags.most_common() if tag not in known_tags}
    fraction = sum(unknown.values()) / tags.total()
    option = format_option("gold_tags", True)
    cause = f"{name}: {fraction:.0%} of the words have no UPOS tag that this parser knows"
    cause += f" ({', '.join(islice(unknown, 4))}), and with {option} it requires them."
    if fraction > _MAX_UNTAGGED_FRACTION:
        raise UserError(
            f"{cause} Give CoNLL-U with its tags, or train without {option}.", code="missing_tags"
        )
    if fraction > _UNTAGGED_WARNING_FRACTION:
        log.warning(cause)


def summarize_sentences(sentences: Sequence[Sentence], split: str) -> dict[str, int | str]:
    """Return the count and digest of `sentences` for meta.json, with keys named after `split`."""
    return (
        {split: len(sentences), f"{split}_digest": _compute_digest(sentences)} if sentences else {}
    )


def _compute_digest(sentences: Sequence[Sentence]) -> int:
    return zlib.crc32(
        str([(_join_forms(s), s.tags, s.heads, s.labels) for s in sentences]).encode()
    )


def _has_head(sentence: Sentence) -> bool:
    return max(sentence.heads) != NO_HEAD


def _join_forms(sentence: Sentence) -> str:
    return " ".join(sentence.forms)


def _shuffle_items[T](items: Iterable[T]) -> list[T]:
    shuffled = list(items)
    Random(0).shuffle(shuffled)
    return shuffled
