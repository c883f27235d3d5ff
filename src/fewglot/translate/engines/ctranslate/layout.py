"""Conversion of Transformer weights to the layout of CTranslate2's TransformerSpec, revision 7."""

from collections.abc import Sequence
from itertools import count, takewhile

import numpy as np

from fewglot.data.arrays import FloatArray
from fewglot.nn.positions import build_sinusoids
from fewglot.storage.directory import NamedArrays
from fewglot.text.special_tokens import EOS
from fewglot.translate.codecs.tokens import FIRST_WORD_ID
from fewglot.translate.model.saved import SavedNetwork

_MASKED_BIAS = -1e4
_SELF_ATTENTION = "self_attention", "norm", "attention", ("query key value", "output")
_CROSS_ATTENTION = "attention", "source_norm", "source_attention", ("query", "key value", "output")
_FEED_FORWARD = "ffn", "feed_forward.norm", "feed_forward", ("expand", "contract")
"""(name in the spec, norm module, block module, the matrices stacked in each linear layer)"""


def build_variables(
    saved_network: SavedNetwork, sources: Sequence[int], target: int
) -> NamedArrays:
    """Return the weights of `saved_network` by their CTranslate2 names.

    `sources` and `target` are language indices. The source vocabularies are concatenated.
    """
    settings, weights = saved_network.settings, saved_network.arrays
    prefix = f"table.{target}"
    bias = weights[f"{prefix}.bias"].copy()
    bias[:EOS] = _MASKED_BIAS
    positions = build_sinusoids(settings.width, settings.heads)
    projection = "softmax" if settings.frozen_vectors else "words"
    variables = {
        "encoder/embeddings_0/weight": np.vstack(
            [build_input_embeddings(saved_network, source) for source in sources]
        ),
        "encoder/position_encodings/encodings": positions,
        "decoder/embeddings/weight": weights[f"{prefix}.words"],
        "decoder/position_encodings/encodings": positions + weights[f"{prefix}.tag"],
        "decoder/projection/weight": weights[f"{prefix}.{projection}"],
        "decoder/projection/bias": bias,
    }
    decoder_prefix = f"decoder.{target if settings.decoders == 'separate' else 0}"
    variables |= _convert_layer_stack(
        saved_network, "encoder", "encoder", [_SELF_ATTENTION, _FEED_FORWARD]
    )
    variables |= _convert_layer_stack(
        saved_network, "decoder", decoder_prefix, [_SELF_ATTENTION, _CROSS_ATTENTION, _FEED_FORWARD]
    )
    return variables


def build_input_embeddings(saved_network: SavedNetwork, language: int) -> FloatArray:
    """Return the encoder embeddings, (vocabulary size, width), of the index `language`."""
    weights, prefix = saved_network.arrays, f"table.{language}"
    if not saved_network.settings.frozen_vectors:
        return weights[f"{prefix}.words"]
    return np.vstack([weights[f"{prefix}.symbols"], weights[f"{prefix}.vectors"][FIRST_WORD_ID:]])


def _convert_layer_stack(
    saved_network: SavedNetwork,
    side: str,
    prefix: str,
    blocks: Sequence[tuple[str, str, str, Sequence[str]]],
) -> NamedArrays:
    settings, weights = saved_network.settings, saved_network.arrays
    variables: NamedArrays = {
        f"{side}/num_heads": np.array(settings.heads, np.int16),
        f"{side}/pre_norm": np.array(True, np.int8),
        f"{side}/scale_embeddings": np.array(settings.embedding_scale, np.float32),
    }
    norms = {side: f"{prefix}.norm"}
    for i in takewhile(lambda i: f"{prefix}.layers.{i}.norm.bias" in weights, count()):
        spec_name, weight_name = f"{side}/layer_{i}", f"{prefix}.layers.{i}"
        for name, norm, block, linear_layers in blocks:
            norms[f"{spec_name}/{name}"] = f"{weight_name}.{norm}"
            for j, matrix_names in enumerate(linear_layers):
                matrices = [
                    weights[f"{weight_name}.{block}.{matrix_name}.weight"]
                    for matrix_name in matrix_names.split()
                ]
                variables[f"{spec_name}/{name}/linear_{j}/weight"] = np.vstack(matrices)
    for spec_name, weight_name in norms.items():
        variables[f"{spec_name}/layer_norm/gamma"] = weights[f"{weight_name}.weight"]
        variables[f"{spec_name}/layer_norm/beta"] = weights[f"{weight_name}.bias"]
    return variables
