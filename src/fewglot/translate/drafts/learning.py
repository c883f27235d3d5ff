"""Learning of a language pair's lexicons from its training pairs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice

from fewglot.data.bitext import Bitext
from fewglot.text.orthography.casing import is_acronym
from fewglot.text.privacy import is_private, remove_private_spans
from fewglot.text.tokenization import has_letter, strip_diacritics
from fewglot.translate.drafts.cues import LinkCounts, build_entries
from fewglot.translate.drafts.lexicon import Lexicon, NegationModel
from fewglot.translate.drafts.negation_learning import learn_negation
from fewglot.translate.drafts.words import TokenizedSentence, WordSplitter
from fewglot.word_alignment.tokenized import TokenizedText
from fewglot.word_alignment.training import train_aligner
from fewglot.word_alignment.transliteration import Transliterator

_MAX_PAIR_COUNT = 40_000
"""Larger corpora are sampled, to bound time and memory."""
_MAX_SENTENCE_LENGTH = 200
_MIN_LINKED_NAME_COUNT = 4
_MIN_NAME_SCORE = 0.4
_MIN_RESPELT_COUNT, _MIN_RESPELT_FRACTION = 20, 0.5
_MAX_RARE_COUNT = 2
_MIN_RARE_WORD_COUNT = 100
_MIN_BORROWED_FRACTION = 0.01
"""It is below 0.001 in a testament, and 0.02 to 0.09 among languages in contact."""


@dataclass(frozen=True)
class _Side:
    """One language's sentences, without private spans."""

    language: str
    splitter: WordSplitter
    sentences: Sequence[TokenizedSentence]

    @cached_property
    def counts(self) -> Counter[str]:
        """The counts of the case-folded words that may be stored."""
        counts = Counter(key for sentence in self.sentences for key in sentence.word_keys)
        return Counter(
            {key: n for key, n in counts.items() if has_letter(key) and not is_private(key)}
        )

    @cached_property
    def spellings(self) -> dict[str, str]:
        """By key, the most frequent spelling in mid-sentence, or else the key in lower case."""
        counts = Counter(
            token
            for sentence in self.sentences
            for index, token in enumerate(sentence.tokens)
            if sentence.is_in_mid_sentence(index)
        )
        orthography = self.splitter.orthography
        ranked = sorted(counts, key=lambda token: (counts[token], token))
        spellings = {orthography.fold_case(token): token for token in ranked}
        return {key: spellings.get(key, key) for key in self.counts}

    @cached_property
    def names(self) -> set[str]:
        """The keys of the words that usually have a capital in mid-sentence."""
        return {
            key
            for key, word in self.spellings.items()
            if len(key) > 1 and word != word.lower() and not is_acronym(word)
        }


def learn_lexicons(bitext: Bitext, negators: Mapping[str, Collection[str]]) -> list[Lexicon]:
    """Return the uncalibrated lexicons of both directions of `bitext`.

    `negators`, by language, replace the search for them.
    """
    splitters = list(map(WordSplitter, bitext.orthographies.values()))
    stride = 1 + len(bitext.lines) // _MAX_PAIR_COUNT
    pairs = (
        [
            s.split_sentence(remove_private_spans(text))
            for s, text in zip(splitters, pair, strict=True)
        ]
        for pair in islice(bitext.iterate_sentence_pairs(), 0, None, stride)
    )
    rows = [pair for pair in pairs if all(len(s.keys) <= _MAX_SENTENCE_LENGTH for s in pair)]
    first, second = (
        _Side(bitext.languages[index], splitters[index], [row[index] for row in rows])
        for index in range(2)
    )
    forward_counts, reverse_counts = _count_links(first, second)
    negation = _learn_pair_negation(first, second, negators)
    return [
        _build_lexicon(first, second, forward_counts, negation),
        _build_lexicon(second, first, reverse_counts, negation),
    ]


def _count_links(first: _Side, second: _Side) -> tuple[LinkCounts, LinkCounts]:
    texts = [TokenizedText.from_tokens(s.keys for s in side.sentences) for side in (first, second)]
    table = train_aligner(*texts).links.count_word_pairs(*texts).tocoo()
    forward_counts: defaultdict[str, dict[str, float]] = defaultdict(dict)
    reverse_counts: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for row, column, count in zip(
        *(array.tolist() for array in (*table.coords, table.data)), strict=True
    ):
        source, target = texts[0].words[row], texts[1].words[column]
        if source in first.counts and target in second.counts:
            forward_counts[source][target] = reverse_counts[target][source] = count
    return forward_counts, reverse_counts


def _learn_pair_negation(
    first: _Side, second: _Side, negators: Mapping[str, Collection[str]]
) -> NegationModel | None:
    """Return the model of the first language that has given negators, or else found ones."""
    has_given_negators = any(negators.get(side.language) for side in (first, second))
    models = (
        learn_negation(
            source.language,
            source.sentences,
            target.sentences,
            (source.counts, target.counts),
            set(map(source.splitter.orthography.fold_case, negators.get(source.language, ()))),
        )
        for source, target in ((first, second), (second, first))
        if negators.get(source.language) or not has_given_negators
    )
    return next(filter(None, models), None)


def _build_lexicon(
    source: _Side, target: _Side, link_counts: LinkCounts, negation: NegationModel | None
) -> Lexicon:
    names, transliterator = _translate_names(source, target, link_counts), None
    keys = sorted(names, key=lambda key: -source.counts[key])
    pairs = [(source.spellings[key], names[key]) for key in keys]
    changed_count = sum(name != translation for name, translation in pairs)
    if changed_count >= max(_MIN_RESPELT_COUNT, _MIN_RESPELT_FRACTION * len(pairs)):
        transliterator = Transliterator.train(pairs).to_json()
    else:  # a longer word that contains a name is then a compound or an inflected form
        names |= {key: source.spellings[key] for key in keys if key in names[key].lower()}
    return Lexicon(
        source=source.language,
        target=target.language,
        entries=build_entries(link_counts, source.sentences, target.sentences),
        names=names,
        transliterator=transliterator,
        borrows_words=_is_borrowing(source, target),
        negation=negation,
    )


def _translate_names(source: _Side, target: _Side, link_counts: LinkCounts) -> dict[str, str]:
    """Return the best translation of each name of `source` that is a name in `target` too.

    Links alone confuse the rare names of a list, so similar spelling counts as well.
    """
    candidates: defaultdict[str, set[str]] = defaultdict(set)
    target_names = {key for key in target.counts if not target.spellings[key].islower()}
    for sentence, translation in zip(source.sentences, target.sentences, strict=True):
        for key in source.names.intersection(sentence.word_keys):
            candidates[key].update(target_names.intersection(translation.word_keys))
    names = {}
    capitals_mark_names = all(s.splitter.orthography.capitals_mark_names for s in (source, target))
    for key, words in sorted(candidates.items()):
        links, count = link_counts.get(key, {}), source.counts[key]
        matcher = SequenceMatcher(b=strip_diacritics(key))
        scores = {}
        for word in sorted(words if count < _MIN_LINKED_NAME_COUNT else words & links.keys()):
            matcher.set_seq1(strip_diacritics(word))
            may_be_noun = target.spellings[word].istitle() and not capitals_mark_names
            link_score = 0 if may_be_noun else links.get(word, 0) / (count + 1)
            scores[word] = link_score + matcher.ratio() ** 2
        if max(scores.values(), default=0) >= _MIN_NAME_SCORE:
            names[key] = target.spellings[max(scores, key=scores.__getitem__)]
    return names


def _is_borrowing(source: _Side, target: _Side) -> bool:
    """Return whether translations often keep a rare common word, or there is no evidence."""
    outcomes = [
        f" {key} " in translation.padded_text
        for sentence, translation in zip(source.sentences, target.sentences, strict=True)
        for key in sentence.word_keys
        if 0 < source.counts[key] <= _MAX_RARE_COUNT and source.spellings[key].islower()
    ]
    return len(outcomes) < _MIN_RARE_WORD_COUNT or sum(outcomes) >= _MIN_BORROWED_FRACTION * len(
        outcomes
    )
