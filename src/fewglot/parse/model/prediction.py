"""Batched inference, and writing the predictions into CoNLL-U columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch

from fewglot.data.arrays import IntArray
from fewglot.data.batches import batch_by_tokens
from fewglot.data.sentence import (
    BLANK,
    DEPREL,
    DEPS,
    HEAD,
    MISC,
    UPOS,
    Sentence,
    strip_relation_subtype,
)
from fewglot.parse.encoders.base import WordEncoder
from fewglot.parse.model.examples import Example, ParserBatch, get_lengths
from fewglot.parse.model.network import ParserNetwork
from fewglot.parse.model.vocabulary import ROOT_LABEL, ParserVocabulary
from fewglot.runtime.device import Runtime

CONFIDENCE_PREFIX = "ArcConfidence="
_BATCH_WORDS = 2_000


@dataclass(frozen=True)
class Predictor:
    """A word encoder and a network, with the vocabulary and runtime that inference needs."""

    encoder: WordEncoder
    network: ParserNetwork
    vocabulary: ParserVocabulary
    runtime: Runtime

    def encode_examples(self, examples: Sequence[Example]) -> list[Example]:
        """Return `examples` with `vectors` set, running the encoder only where they are missing."""
        unencoded = [example for example in examples if example.vectors is None]
        vectors = iter(
            self.encoder.encode_sentences(
                [example.forms for example in unencoded],
                [example.language for example in unencoded],
            )
        )
        return [
            example._replace(vectors=next(vectors)) if example.vectors is None else example
            for example in examples
        ]

    def iterate_batches(
        self, examples: Sequence[Example]
    ) -> Iterator[tuple[IntArray, ParserBatch]]:
        """Yield the indices in `examples` and the padded tensors of each batch."""
        with torch.no_grad():
            examples = self.encode_examples(examples)
        for rows in batch_by_tokens(get_lengths(examples) + 1, _BATCH_WORDS):
            batch_examples = [examples[row] for row in rows]
            yield rows, ParserBatch.from_examples(batch_examples, self.runtime.device)

    def parse_sentences(
        self, sentences: Sequence[Sentence], examples: Sequence[Example], keep_heads: bool = False
    ) -> list[Sentence]:
        """Return `sentences` with predicted tags, trees and confidences. `examples` encodes them.

        With `keep_heads`, the heads, relations and tags that are already annotated are retained.
        """
        self.network.eval()
        parsed = list(sentences)
        for rows, batch in self.iterate_batches(examples):
            with self.runtime.autocast():
                *predictions, probabilities = self.network.predict_trees(
                    batch, keep_heads=keep_heads
                )
            confidences = self.vocabulary.calibration(probabilities.numpy(force=True)).tolist()
            for row, *values in zip(
                rows, *(tensor.tolist() for tensor in predictions), confidences, strict=True
            ):
                word_count = len(sentences[row])
                parsed[row] = self._fill_columns(
                    sentences[row], keep_heads, *(column[:word_count] for column in values)
                )
        return parsed

    def _fill_columns(
        self,
        sentence: Sentence,
        keep_heads: bool,
        tags: list[int],
        heads: list[int],
        labels: list[int],
        confidences: list[float],
    ) -> Sentence:
        label_names = [self.vocabulary.labels[label] for label in labels]
        if keep_heads:
            for i, (head, label) in enumerate(zip(sentence.heads, sentence.labels, strict=True)):
                has_label = strip_relation_subtype(label) not in (BLANK, ROOT_LABEL)
                label_names[i] = label if has_label else label_names[i]
                if head == 0 or (head > 0 and has_label):
                    confidences[i] = 1.0
        columns = {
            HEAD: list(map(str, heads)),
            DEPREL: [
                name if head else ROOT_LABEL for name, head in zip(label_names, heads, strict=True)
            ],
        }
        if self.network.tagger is not None:
            columns[UPOS] = [
                input_tag if keep_heads and input_tag != BLANK else self.vocabulary.tags[tag]
                for input_tag, tag in zip(sentence.tags, tags, strict=True)
            ]
        parsed = replace(sentence.replace_columns(columns), confidences=confidences)
        if keep_heads and (parsed.heads, parsed.labels) == (sentence.heads, sentence.labels):
            return parsed
        # The enhanced graph belongs to the old tree. UD requires one in all sentences of a file or
        # in none, and with `keep_heads` the complete sentences retain theirs.
        has_enhanced_graph = any(word[DEPS] != BLANK for word in sentence.words)
        return parsed.reset_enhanced_graph(copy_basic_tree=keep_heads and has_enhanced_graph)


def set_confidence_attributes(sentence: Sentence, enabled: bool) -> Sentence:
    """Return `sentence` with ArcConfidence in MISC if `enabled`. Earlier values are removed."""
    if not enabled and not any(CONFIDENCE_PREFIX in word[MISC] for word in sentence.words):
        return sentence
    column = []
    for word, confidence in zip(sentence.words, sentence.confidences or (), strict=True):
        attributes = [
            attribute
            for attribute in word[MISC].split("|")
            if attribute != BLANK and not attribute.startswith(CONFIDENCE_PREFIX)
        ]
        column.append(
            "|".join([f"{CONFIDENCE_PREFIX}{confidence:.2f}"] * enabled + attributes) or BLANK
        )
    return sentence.replace_columns({MISC: column})
