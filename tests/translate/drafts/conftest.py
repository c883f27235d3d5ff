"""A toy language pair with names, rare words and negation, and an engine that follows a script."""

import random
import re
from itertools import product

import pytest

from fewglot.data.bitext import Bitext
from fewglot.text.orthography import estimate_profile
from fewglot.translate.codecs.subword import SubwordCodec
from fewglot.translate.codecs.tokens import FIRST_WORD_ID
from fewglot.translate.drafts.direction import DirectionModel
from fewglot.translate.drafts.drafter import Drafter
from fewglot.translate.drafts.learning import learn_lexicons
from fewglot.translate.drafts.terms import TermList
from fewglot.translate.engines.base import ScoredHypothesis, SearchRequest
from fewglot.translate.engines.lines import LineCodec

NOUNS = {"dog": "tzeq", "king": "ajaw", "horse": "kiej", "bird": "tzikin", "priest": "chuch"}
NOUNS |= {f"{noun}s": f"{translation}ab" for noun, translation in NOUNS.items()}
NOUNS |= {"town": "tinam", "spirit": "uxlab", "river": "qiwal", "stone": "abaj"}
VERBS = {"see": "kilo", "hear": "kutow", "follow": "teren", "greet": "rutzil"}
DICTIONARY = NOUNS | VERBS | {"the": "ri", "will": "ka", "not": "mat", "never": "mat"}
DICTIONARY |= {"holy": "tyox", "and": "xuq", "Peter": "Pedro", "Mary": "Mariy"}
NAMES = [
    "".join(parts).title()
    for parts in product(("pha", "the", "ro", "mi"), ("thi", "pho", "la", "ne"), ("r", "n", "l"))
]


def respell_name(name):
    return f"{name.lower().replace('ph', 'f').replace('th', 't')}o".title()


def generate_pairs(*, borrows_words):
    rng, pairs = random.Random(0), []
    for index in range(700):
        subject, object_ = (["the", rng.choice(list(NOUNS))] for _ in range(2))
        dictionary = DICTIONARY.copy()
        if index < 2 * len(NAMES):
            object_ = [name := NAMES[index // 2]]
            dictionary[name] = respell_name(name)
        elif index < 250:
            object_.insert(1, word := "".join(rng.choices("bcdfgiuvwy", k=7)))
            dictionary[word] = word if borrows_words else "".join(rng.choices("aejkqxz", k=6))
        elif index < 330:
            object_ = [rng.choice(["Peter", "Mary"])]
        elif index < 400:
            object_ = ["the", "holy", "spirit", "and", *object_]
        negator = rng.choices([[], ["not"], ["never"]], [7, 2, 1])[0]
        words = [*subject, "will", *negator, rng.choice(list(VERBS)), *object_]
        sides = " ".join(words), " ".join(map(dictionary.get, words))
        pairs.append(tuple(f"{text[0].upper()}{text[1:]}." for text in sides))
    pairs.append(("The king will see ann@example.org.", "Ri ajaw ka kilo ann@example.org."))
    pairs.append(("The king will see the Ruler.", "Ri ajaw ka kilo ri taqon."))
    return pairs


def build_bitext(pairs):
    # Names are a third of this tiny vocabulary, which would pass for capitalized nouns.
    profiles = [
        estimate_profile(list(side)).replace_fields(capitals_mark_names=True)
        for side in zip(*pairs, strict=True)
    ]
    return Bitext(("en", "xx"), pairs, "toy", orthographies={"en": profiles[0], "xx": profiles[1]})


class ScriptedEngine:
    """Translates word by word. Each of `edits`, a (pattern, replacement), gives one hypothesis.

    Only the first `beam_size` of them are returned.
    """

    def __init__(self, codecs, edits):
        self.codecs, self.edits = codecs, edits

    def list_hypotheses(self, request, sources, length_ratio):
        return [
            [
                ScoredHypothesis(
                    self._encode_text(re.sub(*edit, self._translate_sentence(ids))), -0.02 * rank
                )
                for rank, edit in enumerate(self.edits[: request.beam_size])
            ]
            for ids in sources
        ]

    def _translate_sentence(self, ids):
        pieces = self.codecs[0].get_token_texts()
        text = "".join(pieces[i - FIRST_WORD_ID] if i >= FIRST_WORD_ID else f"<{i}>" for i in ids)
        return re.sub(r"[A-Za-z]+", lambda word: DICTIONARY[word[0]], text)

    def _encode_text(self, text):
        ids = []
        for index, part in enumerate(re.split(r"<(\d+)>", text)):
            subwords = self.codecs[1].subwords.encode_text(part)
            ids += [int(part)] if index % 2 else [FIRST_WORD_ID + i for i in subwords]
        return ids


@pytest.fixture(scope="session")
def toy_bitext():
    return build_bitext(generate_pairs(borrows_words=False))


@pytest.fixture(scope="session")
def toy_lexicons(toy_bitext):
    return learn_lexicons(toy_bitext, {})


@pytest.fixture(scope="session")
def borrowing_lexicon():
    return learn_lexicons(build_bitext(generate_pairs(borrows_words=True)), {})[0]


@pytest.fixture(scope="session")
def draft_line(toy_bitext, toy_lexicons):
    """Return a function from a line and the `edits` of a `ScriptedEngine` to the draft."""
    codecs = [
        SubwordCodec.from_pairs(toy_bitext.orient_from(language).lines, profile, 400, 60)
        for language, profile in toy_bitext.orthographies.items()
    ]

    def build_draft(line, *edits, terms=(), lexicon=toy_lexicons[0]):
        engine = ScriptedEngine(codecs, edits or [("^", "")])
        model = DirectionModel(
            (0, 1), LineCodec(*codecs, "xx"), None, engine, None, None, None, lexicon, None, True
        )
        drafter = Drafter(model, SearchRequest((0, 1), 4), TermList(tuple(terms)))
        return next(drafter.draft_lines([line], confidence=False))

    return build_draft
