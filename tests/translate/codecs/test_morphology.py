from itertools import product

from fewglot.data.vocabulary import Vocabulary
from fewglot.text.orthography import OrthographyProfile
from fewglot.translate.codecs.morphology import Morphology
from fewglot.translate.codecs.tokens import FIRST_WORD_ID

NOUNS = ["Arbeit", "Platz", "Haus", "Berg", "Wald", "Hund", "Stadt", "Land", "Kind", "Buch"]
VOCABULARY = Vocabulary(NOUNS, [50] * len(NOUNS))


def test_linking_elements_are_learned_and_split_unseen_compounds():
    rare_words = [
        left + link + right.lower()
        for left, right, link in product(NOUNS[:4], NOUNS[4:], ("", "s"))
    ]
    morphology = Morphology.from_words(rare_words, VOCABULARY)
    first_id, link, second_id = morphology.split_compound("Kindsberg", VOCABULARY)
    assert (NOUNS[first_id - FIRST_WORD_ID], NOUNS[second_id - FIRST_WORD_ID]) == ("Kind", "Berg")
    assert morphology.join_compound("Kind", link, "Berg", OrthographyProfile()) == "Kindsberg"


def test_inflecting_language_learns_suffix_rules_and_splits_no_compound():
    morphology = Morphology.from_words([noun + "es" for noun in NOUNS[1:]], VOCABULARY)
    assert morphology.split_compound("Hausberg", VOCABULARY) is None
    assert morphology.find_known_form("Arbeites", VOCABULARY) == FIRST_WORD_ID
    assert morphology.find_known_form("Arbeitor", VOCABULARY) is None
