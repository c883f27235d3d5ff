"""A small grammar that samples clauses and renders them in English, French, German or Spanish.

The languages differ as the real ones do: in gender, number and case agreement, in the position of
adjectives, and in German's verb-second and verb-final order.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from fewglot.demo import vocabulary


class NounPhrase(NamedTuple):
    """A language-independent noun phrase. Words are keys of the tables in `vocabulary`."""

    determiner: str
    """`the`, `a`, `all` (the definite plural), or a numeral."""
    adjective: str | None
    noun: str

    @property
    def is_plural(self) -> bool:
        return self.determiner not in ("the", "a")


class Clause(NamedTuple):
    """A language-independent transitive clause. Words are keys of the tables in `vocabulary`."""

    time: str | None
    subject: NounPhrase
    modal: str | None
    verb: str
    direct_object: NounPhrase
    location: str | None


def generate_clauses(seed: int) -> Iterator[Clause]:
    """Yield an infinite sequence of distinct random clauses, determined by `seed`."""
    rng = Random(seed)
    seen = set()
    while True:
        if (clause := _sample_clause(rng)) not in seen:
            seen.add(clause)
            yield clause


def write_texts(
    directory: Path, languages: Iterable[str], clauses: Iterator[Clause], sentence_count: int
) -> dict[str, Path]:
    """Write a text of `sentence_count` lines per language into `directory`; return the paths.

    Each of `languages` consumes different `clauses`, so the texts are not parallel.
    """
    files = {language: directory / f"{language}.txt" for language in languages}
    for language, file in files.items():
        lines = (
            render_sentence(clause, language) + "\n" for clause in islice(clauses, sentence_count)
        )
        file.write_text("".join(lines), encoding="utf-8")
    return files


def render_sentence(clause: Clause, language: str) -> str:
    """Return `clause` as a sentence of `language`."""
    subject = _render_phrase(clause.subject, language, is_object=False)
    direct_object = _render_phrase(clause.direct_object, language, is_object=True)
    time = clause.time and vocabulary.TIME_ADVERBS[clause.time][language][0]
    location = clause.location and vocabulary.LOCATION_PHRASES[clause.location][language][0]
    forms = vocabulary.VERBS[clause.verb][language]
    finite_forms = vocabulary.MODALS[clause.modal][language] if clause.modal else forms
    finite, infinitive = finite_forms[clause.subject.is_plural], clause.modal and forms[2]
    if language != "de":
        parts = [time, subject, finite, infinitive, direct_object, location]
    elif time:
        parts = [time, finite, subject, direct_object, location, infinitive]
    else:
        parts = [subject, finite, direct_object, location, infinitive]
    sentence = " ".join(filter(None, parts))
    return f"{sentence[0].upper()}{sentence[1:]}."


_NOUNS = vocabulary.ANIMATE_NOUNS | vocabulary.INANIMATE_NOUNS
_ADJECTIVES = vocabulary.ANIMATE_ADJECTIVES | vocabulary.INANIMATE_ADJECTIVES
_ARTICLES = {  # for masculine, feminine and neuter nouns
    "en": {"the": "the the the", "a": "a a a", "all": "the the the"},
    "fr": {"the": "le la", "a": "un une", "all": "les les"},
    "es": {"the": "el la", "a": "un una", "all": "los las"},
    "de": {"the": "der die das", "a": "ein eine ein", "all": "die die die"},
}
_GERMAN_ENDINGS = {"the": "e e e", "a": "er e es", "all": "en en en"}


def _render_phrase(phrase: NounPhrase, language: str, *, is_object: bool) -> str:
    *nouns, gender_letter = _NOUNS[phrase.noun][language]
    noun, gender = nouns[phrase.is_plural], "mfn".index(gender_letter)
    if phrase.determiner in vocabulary.NUMERALS:
        article, ending = vocabulary.NUMERALS[phrase.determiner][language][0], "e"
    elif language == "de" and is_object and gender_letter == "m" and not phrase.is_plural:
        article, ending = {"the": "den", "a": "einen"}[phrase.determiner], "en"
    else:
        article = _ARTICLES[language][phrase.determiner].split()[gender]
        ending = _GERMAN_ENDINGS[phrase.determiner].split()[gender]
    if not phrase.adjective:
        return f"{article} {noun}"
    adjective = _ADJECTIVES[phrase.adjective][language]
    if language in ("fr", "es"):
        return f"{article} {noun} {adjective[gender + 2 * phrase.is_plural]}"
    return f"{article} {adjective[0]}{ending if language == 'de' else ''} {noun}"


def _sample_clause(rng: Random) -> Clause:
    def sample_word(candidates: Iterable[str], context_word: str) -> str:
        words = tuple(candidates)
        return rng.choices(words, _compute_sampling_weights(words, context_word))[0]

    def sample_optional_word(
        probability: float, candidates: Iterable[str], context_word: str
    ) -> str | None:
        return sample_word(candidates, context_word) if rng.random() < probability else None

    def sample_phrase(noun: str, adjectives: Iterable[str]) -> NounPhrase:
        numeral = sample_optional_word(0.2, vocabulary.NUMERALS, noun)
        determiner = numeral or rng.choice(["the", "the", "a", "all"])
        return NounPhrase(determiner, sample_optional_word(0.5, adjectives, noun), noun)

    subject_noun = rng.choice(list(vocabulary.ANIMATE_NOUNS))
    verb = sample_word(vocabulary.VERBS, subject_noun)
    object_noun = sample_word(vocabulary.INANIMATE_NOUNS, rng.choice([verb, verb, subject_noun]))
    return Clause(
        time=sample_optional_word(0.3, vocabulary.TIME_ADVERBS, verb),
        subject=sample_phrase(subject_noun, vocabulary.ANIMATE_ADJECTIVES),
        modal=sample_optional_word(0.3, vocabulary.MODALS, verb),
        verb=verb,
        direct_object=sample_phrase(object_noun, vocabulary.INANIMATE_ADJECTIVES),
        location=sample_optional_word(
            0.5, vocabulary.LOCATION_PHRASES, rng.choice([subject_noun, object_noun])
        ),
    )


@cache
def _compute_sampling_weights(words: tuple[str, ...], context_word: str) -> list[float]:
    """Return skewed weights of `words`, fixed for each `context_word`.

    As in real text, each word then has its own co-occurrence distribution, which alignment needs.
    """
    weights = [0.3**rank + 0.01 for rank in range(len(words))]
    Random(f"{context_word} {words[0]}").shuffle(weights)
    return weights
