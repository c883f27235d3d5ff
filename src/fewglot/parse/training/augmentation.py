"""Data augmentation: drop function words and reorder dependents, as languages differ in both.

Words retain their vectors from the original sentence, so the encoder does not run again.
"""

from collections.abc import Iterator
from random import Random

import numpy as np

from fewglot.data.arrays import IntArray
from fewglot.data.sentence import BLANK, strip_relation_subtype
from fewglot.parse.model.examples import HEAD, LABEL, TAG, Example
from fewglot.parse.model.spanning_tree import list_children
from fewglot.parse.model.vocabulary import ParserVocabulary
from fewglot.parse.settings import AugmentationSettings

_PRONOUN_SUBJECT = "PRON nsubj"
_DROPPABLE_RELATIONS = ("aux", "case", "cop", "det", "expl", "mark", _PRONOUN_SUBJECT)
# Universal Dependencies gives these one direction in all languages, or it is uninformative.
_FIXED_DIRECTION_RELATIONS = {
    "appos",
    "cc",
    "conj",
    "fixed",
    "flat",
    "goeswith",
    "list",
    "parataxis",
    "punct",
}
_DROP_PROBABILITY = 0.5
_MOVE_PROBABILITY = 0.3


class TreeAugmenter:
    """Samples augmentations of training trees."""

    def __init__(self, settings: AugmentationSettings, vocabulary: ParserVocabulary) -> None:
        self.settings = settings
        # The unannotated ID -1 selects the final BLANK.
        self._relations = [*map(strip_relation_subtype, vocabulary.labels), BLANK]
        self._tags = [*vocabulary.tags, BLANK]

    def sample_word_order(self, example: Example, rng: Random) -> IntArray | None:
        """Return the indices of `example`'s retained words in a new order, or None if unchanged.

        Some classes of function words are dropped, and some relations change direction.
        """
        should_drop = rng.random() < self.settings.dropping
        should_reorder = rng.random() < self.settings.reordering
        if not (should_drop or should_reorder) or not example.is_complete:
            return None
        children = list_children(example.columns[:, HEAD].tolist())
        relations = [BLANK, *(self._relations[i] for i in example.columns[:, LABEL].tolist())]
        order = list(range(1, len(relations)))
        if should_reorder:
            movable = sorted(set(relations) - _FIXED_DIRECTION_RELATIONS - {BLANK})
            moved = {relation for relation in movable if rng.random() < _MOVE_PROBABILITY}
            order = list(_linearize_tree(children, [relation in moved for relation in relations]))
        if should_drop:
            dropped = {kind for kind in _DROPPABLE_RELATIONS if rng.random() < _DROP_PROBABILITY}
            tags = [BLANK, *(self._tags[i] for i in example.columns[:, TAG].tolist())]
            order = [
                word
                for word in order
                if children[word]
                or word in children[0]
                or dropped.isdisjoint((relations[word], f"{tags[word]} {relations[word]}"))
            ]
        return np.array([word - 1 for word in order])


def _linearize_tree(children: list[list[int]], is_moved: list[bool]) -> Iterator[int]:
    """Yield the word IDs in order. A moved dependent is adjacent to its head, on the other side."""
    stack = [(children[0][0], False)]
    while stack:
        word, is_expanded = stack.pop()
        if is_expanded or not children[word]:
            yield word
            continue
        left = [child for child in children[word] if child < word]
        right = [child for child in children[word] if child > word]
        sequence = [
            *(child for child in left if not is_moved[child]),
            *(child for child in right if is_moved[child]),
            word,
            *(child for child in reversed(left) if is_moved[child]),
            *(child for child in right if not is_moved[child]),
        ]
        stack += [(node, node == word) for node in reversed(sequence)]


def reorder_example(example: Example, word_order: IntArray | None) -> Example:
    """Return the encoded `example` with only the words in `word_order`, and renumbered heads."""
    if word_order is None:
        return example
    new_ids = np.zeros(len(example.columns) + 1, int)
    new_ids[word_order + 1] = np.arange(1, len(word_order) + 1)
    columns = example.columns[word_order]
    columns[:, HEAD] = new_ids[columns[:, HEAD]]
    assert example.vectors is not None
    forms = [example.forms[i] for i in word_order.tolist()]
    return Example(forms, example.language, columns, example.vectors[word_order])
