"""A generated parallel text: `en` has suffixes, `xx` has prefixes, and `yy` has neither."""

import random
from typing import NamedTuple

import pytest

import fewglot


class Noun(NamedTuple):
    en: str
    xx: str
    yy: str


def generate_word(rng, consonants):
    return "".join(rng.choice(consonants) + rng.choice("aeiou") for _ in range(3))


class ToyText:
    """Sentences of two to five nouns. Index i of `nouns` has a probability that falls with i."""

    def __init__(self):
        rng = random.Random(0)
        self.nouns = [
            Noun(*(generate_word(rng, letters) for letters in ("bcdfgh", "jklnpq", "rtvwxz")))
            for _ in range(80)
        ]
        self.lines = self.generate_lines(400, seed=1, noun_count=60)
        self.pairs = self.select_languages("en", "xx")

    def select_languages(self, *languages):
        return {language: self.lines[language] for language in languages}

    def generate_lines(self, line_count, seed, noun_count):
        rng, lines = random.Random(seed), {"en": [], "xx": [], "yy": []}
        weights = [1 / (index + 8) for index in range(noun_count)]
        for _ in range(line_count):
            nouns = rng.choices(self.nouns[:noun_count], weights, k=rng.randint(2, 5))
            phrases = [self._inflect_noun(noun, rng) for noun in nouns]
            for phrase in ("high priest", "gamagama", "sesu"), ("fig tree", "miti mkuyu", "soso"):
                if rng.random() < 0.06:
                    phrases.insert(rng.randrange(len(phrases)), phrase)
            for language, *words in zip(lines, *phrases, strict=True):
                lines[language].append(" ".join(words) + ".")
        return lines

    @staticmethod
    def _inflect_noun(noun, rng):
        """Only a quarter of the `xx` forms are bare, and `ku` has no counterpart in `en`."""
        if rng.random() < 0.3:
            return f"{noun.en}s", f"ba{noun.xx}", noun.yy
        return noun.en, rng.choices(["", "ku", "mu"], [3, 4, 2])[0] + noun.xx, noun.yy


@pytest.fixture(scope="session")
def toy():
    return ToyText()


@pytest.fixture(scope="session")
def pair_directory(toy, train_once):
    return train_once("pairs", lambda output: fewglot.align({}, output, pairs=toy.pairs))


@pytest.fixture(scope="session")
def pair_model(pair_directory):
    return fewglot.load(pair_directory)
