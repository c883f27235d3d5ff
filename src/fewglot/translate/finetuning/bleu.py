"""Smoothed sentence BLEU, vectorised over a batch of token ids."""

import torch
from torch import Tensor

from fewglot.text.special_tokens import EOS

_MAX_NGRAM_ORDER = 4


def compute_sentence_bleu(outputs: Tensor, references: Tensor) -> Tensor:
    """Return (rows,): BLEU from 0 to 1, with add-one smoothing of 2-, 3- and 4-grams.

    `outputs` and `references` are (rows, any length). EOS and PAD are not counted.
    """
    is_word = outputs > EOS
    length, reference_length = is_word.sum(dim=1), (references > EOS).sum(dim=1)
    # (rows, i, j): whether the n-gram at i occurs at j of the reference, or earlier in the output.
    in_reference = (outputs[:, :, None] == references[:, None]) & is_word[:, :, None]
    in_prefix = (outputs[:, :, None] == outputs[:, None]).tril(-1)
    product = (1 - reference_length / length.clamp(min=1)).clamp(max=0).exp() ** _MAX_NGRAM_ORDER
    for order_index in range(_MAX_NGRAM_ORDER):
        # An n-gram's k-th occurrence matches if the reference has it k times or more.
        matches = (_count_matches(in_prefix) < _count_matches(in_reference)).sum(dim=1)
        smoothing = min(1, order_index)
        product *= (matches + smoothing) / ((length - order_index).clamp(min=0) + smoothing).clamp(
            min=1
        )
        in_reference, in_prefix = (
            mask[:, :-1, :-1] & mask[:, 1:, 1:] for mask in (in_reference, in_prefix)
        )
    return product ** (1 / _MAX_NGRAM_ORDER)


def _count_matches(is_match: Tensor) -> Tensor:
    return is_match.sum(dim=2, dtype=torch.int16)
