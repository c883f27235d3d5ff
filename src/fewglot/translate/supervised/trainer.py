"""Set-up, training and verdict of a supervised translator."""

import logging
import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch

from fewglot.data.bitext import Bitext, expand_directions
from fewglot.data.spool import PairSpool
from fewglot.runtime.device import Runtime
from fewglot.storage.directory import ModelDirectory
from fewglot.training.budget import Budget
from fewglot.training.loop import TrainingLoop
from fewglot.training.state import TrainingState
from fewglot.translate.codecs.saved import read_codecs_of_type, write_codecs
from fewglot.translate.codecs.subword import SubwordCodec
from fewglot.translate.model.initialization import initialize_network
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import encode_pairs
from fewglot.translate.settings import TranslatorSettings
from fewglot.translate.supervised.augmentation import add_placeholder_examples
from fewglot.translate.supervised.sizing import fit_budget
from fewglot.translate.supervised.task import SupervisedTask
from fewglot.translate.supervised.vectors import build_random_index_vectors
from fewglot.translate.validation import ValidationSet, compute_quality

log = logging.getLogger(__name__)

_SAMPLING_EXPONENT = 0.7
"""A language pair's sampling weight is its number of sentence pairs to this power."""
_MIN_STOPPING_PROGRESS = 0.24
_GAIN_DECAY = 0.7
_MIN_GAIN_PER_DOUBLING = 2.5
"""Allows for noise, and for the gain from the learning rate's decay."""
_RESERVED_VALIDATIONS = 6
"""The verdict and the calibration of confidence translate the dev set several times."""


class SupervisedTrainer:
    """Trains on parallel text. The constructor validates all input before any file is written."""

    def __init__(
        self,
        languages: Sequence[str],
        bitexts: Sequence[Bitext],
        dev: Sequence[Bitext],
        settings: TranslatorSettings,
        runtime: Runtime,
        seed: int,
        resumed: ModelDirectory | None = None,
    ) -> None:
        torch.manual_seed(seed)
        self.settings, self.runtime, schedule = settings, runtime, settings.schedule
        if resumed:
            codecs = read_codecs_of_type(resumed, SubwordCodec)
        else:
            codecs = {name: _train_codec(name, bitexts, settings) for name in languages}
        self.codecs, self.bitexts = codecs, bitexts
        trained_directions = compute_direction_weights(bitexts, schedule.reverse_share)
        dev_set = ValidationSet.from_bitexts(
            [bitext for bitext in expand_directions(dev) if bitext.languages in trained_directions],
            codecs,
            schedule.dev_sentences,
            runtime.process_group,
        )
        self.encoded_pairs = [encode_pairs(b, codecs, schedule.max_length) for b in bitexts]
        """For each of `bitexts`, without generated examples."""
        encoded_bitexts = {
            (languages.index(source), languages.index(target)): add_placeholder_examples(
                encoded, codecs[source], codecs[target]
            )
            for (source, target), encoded in zip(
                (bitext.languages for bitext in bitexts), self.encoded_pairs, strict=True
            )
        }
        network = TranslationNetwork(settings.network, [len(codec) for codec in codecs.values()])
        vectors = build_random_index_vectors(
            encoded_bitexts, list(codecs.values()), settings.network.embedding_width, seed
        )
        initialize_network(network, vectors, settings.network)
        pairs = encoded_bitexts | {
            (target, source): encoded.swap_sides()
            for (source, target), encoded in encoded_bitexts.items()
        }
        weights = {}
        for (source, target), weight in trained_directions.items():
            direction = languages.index(source), languages.index(target)
            weights[direction] = weight * len(pairs[direction].sources) ** _SAMPLING_EXPONENT
        self.task = SupervisedTask(
            network.to(runtime.device), pairs, weights, dev_set, settings, seed
        )

    def run_training(
        self,
        output_directory: ModelDirectory,
        budget: Budget,
        rival_qualities: Mapping[tuple[str, str], float],
    ) -> TrainingState:
        """Train within `budget`, save the network to `output_directory`, and return the state.

        `rival_qualities`, by direction, are those of phrase-based models. Unless `budget` gives the
        steps, training stops once the network cannot catch up with them.
        """
        task = self.task
        log.info(task.network.description)
        for name, codec in self.codecs.items():
            log.info(f"{name}: {len(codec.subwords):,} subwords")
        write_codecs(output_directory, self.codecs)
        loop = TrainingLoop(
            task, self.settings.training, self.runtime, output_directory, budget, tolerance=0
        )
        loop.reserved_validations = _RESERVED_VALIDATIONS
        if rival_qualities and not (budget.steps or self.settings.schedule.steps):
            loop.is_hopeless = partial(is_network_hopeless, rival_qualities)
        return loop.run_with_budget(fit_budget(budget, self.bitexts, self.settings.schedule))


def is_network_hopeless(
    rival_qualities: Mapping[tuple[str, str], float],
    validations: Sequence[Mapping[str, float]],
    progress: float,
) -> bool:
    """Return whether a network with `validations` at `progress` cannot reach `rival_qualities`.

    Each further doubling of the steps is assumed to gain somewhat less than the last one.
    """
    if progress < _MIN_STOPPING_PROGRESS or len(validations) < 2:
        return False
    for direction, rival_quality in rival_qualities.items():
        qualities = [compute_quality(metrics, direction) for metrics in validations]
        halfway = float(np.interp(len(qualities) / 2 - 1, range(len(qualities)), qualities))
        gain = max(_GAIN_DECAY * (qualities[-1] - halfway), _MIN_GAIN_PER_DOUBLING)
        if qualities[-1] - gain * math.log2(progress) >= rival_quality:
            return False
    log.info("Stopping early: the network cannot catch up with the phrase-based model.")
    return True


def compute_direction_weights(
    bitexts: Sequence[Bitext], reverse_share: float
) -> dict[tuple[str, str], float]:
    """Return each trained direction's fraction of the updates for its language pair.

    `reverse_share` is that of the reverse direction, for those `bitexts` that are not
    bidirectional.
    """
    weights: dict[tuple[str, str], float] = {}
    for bitext in bitexts:
        reverse_weight = 0.5 if bitext.is_bidirectional else reverse_share
        weights |= {bitext.languages: 1 - reverse_weight, bitext.languages[::-1]: reverse_weight}
    return {direction: weight for direction, weight in weights.items() if weight}


def _train_codec(
    name: str, bitexts: Sequence[Bitext], settings: TranslatorSettings
) -> SubwordCodec:
    oriented_bitexts = [bitext.orient_from(name) for bitext in bitexts if name in bitext.languages]
    pairs = PairSpool(
        pair for bitext in oriented_bitexts for pair in bitext.iterate_sentence_pairs()
    )
    return SubwordCodec.from_pairs(
        pairs,
        oriented_bitexts[0].orthographies[name],
        settings.vocabulary.subwords,
        settings.schedule.max_length,
    )
