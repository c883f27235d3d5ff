"""Export to CTranslate2 model directories, each verified against the PyTorch network."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from pydantic import TypeAdapter

from fewglot.errors import UserError, format_option
from fewglot.formats.text import escape_file_name
from fewglot.storage.directory import METADATA_FILE, ORTHOGRAPHY_FILE
from fewglot.storage.exports import write_export
from fewglot.text.orthography import OrthographyProfile
from fewglot.text.special_tokens import EOS, PAD
from fewglot.text.subwords import SPACE_SYMBOL
from fewglot.translate.codecs.base import TextCodec
from fewglot.translate.codecs.tokens import (
    FIRST_WORD_ID,
    LINK_COUNT,
    PLACEHOLDERS_PER_KIND,
    DirectionIndices,
)
from fewglot.translate.engines.ctranslate.files import build_model_files
from fewglot.translate.engines.ctranslate.layout import build_variables
from fewglot.translate.engines.ctranslate.shortlist import build_shortlist_file
from fewglot.translate.engines.factory import get_incompatibility_reason
from fewglot.translate.model.saved import SavedNetwork
from fewglot.translate.pairs import EncodedPairs
lazy from fewglot.translate.engines.ctranslate.engine import load_model

log = logging.getLogger(__name__)

_SPECIAL_TOKENS = ["<unk>", "<s>", "</s>"]
_SPECIAL_TOKENS += [
    f"<{kind}{i}>" for kind in ("word", "name", "figure") for i in range(PLACEHOLDERS_PER_KIND)
]
_SPECIAL_TOKENS += [f"<link{i}>" for i in range(LINK_COUNT)]
_VERIFICATION_PAIR_COUNT = 32
_MAX_VERIFICATION_LENGTH = 20
_TOLERANCE = 0.01
"""The maximum absolute difference in the log-probability of a token."""


def export_models(
    networks: Mapping[tuple[str, str], SavedNetwork],
    codecs: Mapping[str, TextCodec],
    output: Path,
    overwrite: bool,
) -> list[Path]:
    """Write `networks`, keyed by direction, below `output` and return the model directories.

    `codecs` supply the vocabularies, and `overwrite` allows replacing an earlier export. No file is
    written until every model has passed verification.
    """
    if reason := get_incompatibility_reason(next(iter(networks.values())).settings):
        raise UserError(f"This translator cannot be exported. {reason}", code="export_unsupported")
    groups = defaultdict(list)
    for (source, target), network in networks.items():
        groups[target, network].append(source)
    models: dict[Path, dict[str, bytes]] = {}
    for (target, network), sources in sorted(groups.items(), key=lambda group: -len(group[1])):
        directory = output / escape_file_name(target)
        if directory in models:  # a fine-tuned direction has separate weights
            directory /= f"from-{escape_file_name(sources[0])}"
        models[directory] = _build_verified_model(network, codecs, sources, target)
    if any((directory / METADATA_FILE).exists() for directory in models):
        raise UserError(
            f"{format_option('output', output)} contains a model directory that is named after "
            "one of the languages. Choose another output path.",
            code="output_contains_model",
            parameter="output",
        )
    writers = {
        directory / name: partial(Path.write_bytes, data=content)
        for directory, files in models.items()
        for name, content in files.items()
    }
    write_export(output, writers, overwrite)
    return list(models)


def _build_verified_model(
    network: SavedNetwork,
    codecs: Mapping[str, TextCodec],
    sources: Sequence[str],
    target: str,
) -> dict[str, bytes]:
    """Return the files, by name, of the model that translates from `sources` to `target`."""
    source_indices = [list(codecs).index(language) for language in sources]
    target_index = list(codecs).index(target)
    source_vocabularies = [
        _list_tokens(codecs[language], f"{language}|" * (len(sources) > 1)) for language in sources
    ]
    # CTranslate2 gives unknown words the ID of `unk_token`, and if the source vocabulary lacks
    # that token, an ID beyond the embedding table.
    source_vocabularies[0][PAD] = _SPECIAL_TOKENS[PAD]
    # Each source language has its own EOS token, so with several the caller must append it.
    source_tokens = [token for tokens in source_vocabularies for token in tokens]
    target_tokens = _list_tokens(codecs[target], "")
    files = build_model_files(
        build_variables(network, source_indices, target_index),
        source_tokens,
        target_tokens,
        add_source_eos=len(sources) == 1,
    )
    files |= build_shortlist_file(
        network, source_indices, target_index, source_tokens, target_tokens
    )
    for language, source_index, tokens in zip(
        sources, source_indices, source_vocabularies, strict=True
    ):
        direction = source_index, target_index
        difference = _compute_max_difference(
            files, network, direction, tokens, target_tokens, len(sources) > 1
        )
        if not difference <= _TOLERANCE:
            raise UserError(
                f"{language} to {target}: CTranslate2's log-probabilities differ from the "
                f"original's by {difference:.2g}, so nothing was written. "
                "Try another version of ctranslate2.",
                code="export_mismatch",
            )
        log.info(f"{language} to {target}: log-probabilities agree to within {difference:.1g}")
    profiles = {language: codecs[language].orthography for language in [*sources, target]}
    files[ORTHOGRAPHY_FILE] = TypeAdapter(dict[str, OrthographyProfile]).dump_json(profiles)
    for language in profiles:
        if sentencepiece_model := codecs[language].get_sentencepiece_model():
            files[f"{escape_file_name(language)}.spm"] = sentencepiece_model
    return files


def _list_tokens(codec: TextCodec, prefix: str) -> list[str]:
    """Return the exported token of each id of `codec`, starting with `prefix`."""
    texts = [*_SPECIAL_TOKENS, *(text or "<none>" for text in codec.get_token_texts())]
    return [(prefix + text).replace(" ", SPACE_SYMBOL) for text in texts]


def _compute_max_difference(
    files: dict[str, bytes],
    network: SavedNetwork,
    direction: DirectionIndices,
    source_tokens: Sequence[str],
    target_tokens: Sequence[str],
    append_eos: bool,
) -> float:
    """Return the largest log-probability difference between the engines on random pairs."""
    rng = np.random.default_rng(0)

    def sample_sentence(tokens: Sequence[str]) -> list[int]:
        ids: list[int] = rng.integers(
            FIRST_WORD_ID, len(tokens), rng.integers(1, _MAX_VERIFICATION_LENGTH)
        ).tolist()
        return ids

    pairs = EncodedPairs.from_lists(
        [
            (sample_sentence(source_tokens), sample_sentence(target_tokens))
            for _ in range(_VERIFICATION_PAIR_COUNT)
        ]
    )
    model = load_model(files, "float32")
    results = model.score_batch(
        [[source_tokens[i] for i in ids + [EOS] * append_eos] for ids in pairs.sources],
        [[target_tokens[i] for i in ids] for ids in pairs.targets],
    )
    batch = pairs.to_batch(direction)
    torch_network = network.build_network()
    with torch.no_grad():
        log_probs = torch_network.compute_log_probs(batch, batch.targets[..., None], 1)
    # The first token is skipped, because only the PyTorch network masks EOS there.
    differences = [
        row[1 : len(result.log_probs)] - result.log_probs[1:]
        for row, result in zip(log_probs[..., 0].numpy(), results, strict=True)
    ]
    return float(np.abs(np.concatenate(differences)).max())
