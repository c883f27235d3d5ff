"""Sentences as arrays of IDs, and padded batches. A tag, head or label of -1 is unannotated."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from fewglot.data.arrays import IntArray
from fewglot.data.sentence import Sentence, strip_relation_subtype
from fewglot.parse.model.vocabulary import ParserVocabulary

TAG, HEAD, LABEL = range(3)


class Example(NamedTuple):
    """One sentence as input to the network."""

    forms: Sequence[str]
    language: str | None
    columns: IntArray
    """(words, 3): TAG, HEAD and LABEL."""
    vectors: Tensor | None = None
    """(words, width): the word encoder's output, or None before encoding."""

    @property
    def is_complete(self) -> bool:
        """Whether every word has a head and exactly one is attached to the root."""
        heads = self.columns[:, HEAD]
        return bool(heads.min() == 0 and np.count_nonzero(heads) == len(heads) - 1)


def encode_sentences(
    sentences: Sequence[Sentence], language: str | None, vocabulary: ParserVocabulary
) -> list[Example]:
    """Return an example for each of `sentences`. An unknown subtype falls back to its relation."""
    tag_to_id = {tag: i for i, tag in enumerate(vocabulary.tags)}
    label_to_id = {label: i for i, label in enumerate(vocabulary.labels)}

    def encode_columns(sentence: Sentence) -> IntArray:
        label_ids = [
            label_to_id.get(label, label_to_id.get(strip_relation_subtype(label), -1))
            for label in sentence.labels
        ]
        tag_ids = [tag_to_id.get(tag, -1) for tag in sentence.tags]
        return np.column_stack([np.array(ids, int) for ids in (tag_ids, sentence.heads, label_ids)])

    normalize_forms = vocabulary.build_tokenizer().normalize_forms
    return [
        Example(normalize_forms(sentence.forms, language), language, encode_columns(sentence))
        for sentence in sentences
    ]


def get_lengths(examples: Sequence[Example]) -> IntArray:
    """Return the word count of each of `examples`."""
    return np.array([len(example.columns) for example in examples], int)


class AnnotationCounts(NamedTuple):
    """The numbers of annotated heads, labels and tags: the denominators of a batch's loss."""

    heads: int
    labels: int
    tags: int

    @classmethod
    def from_columns(cls, columns: Sequence[IntArray]) -> Self:
        """Count the annotations in `columns`, each (words, 3). Every count is at least 1."""
        tags, heads, labels = np.concatenate(columns).T
        masks = heads >= 0, (heads > 0) & (labels >= 0), tags >= 0
        return cls(*(max(1, int(mask.sum())) for mask in masks))


class ParserBatch(NamedTuple):
    """Examples padded to the same length."""

    vectors: Tensor
    """(batch, words, width). The other fields are (batch, words)."""
    is_word: Tensor
    tags: Tensor
    heads: Tensor
    labels: Tensor

    @classmethod
    def from_examples(cls, examples: Sequence[Example], device: torch.device) -> Self:
        """Pad the encoded `examples` and move them to `device`."""
        vectors = [example.vectors for example in examples if example.vectors is not None]
        lengths = get_lengths(examples)
        is_word = np.arange(lengths.max()) < lengths[:, None]
        columns = np.full((*is_word.shape, 3), -1)
        columns[is_word] = np.concatenate([example.columns for example in examples])
        return cls(
            nn.utils.rnn.pad_sequence(vectors, batch_first=True).to(device, non_blocking=True),
            torch.from_numpy(is_word).to(device, non_blocking=True),
            *torch.from_numpy(columns).to(device, non_blocking=True).unbind(dim=2),
        )
