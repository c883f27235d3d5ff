"""Maximum likelihood training on parallel text."""

from collections.abc import Iterator, Mapping

import numpy as np

from fewglot.training.checkpoint import StateDict
from fewglot.training.optimisers import build_optimisers
from fewglot.training.task import Update
from fewglot.translate.codecs.tokens import DirectionIndices
from fewglot.translate.likelihood import build_likelihood_update
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import EncodedPairs, PairBatchIterator
from fewglot.translate.settings import TranslatorSettings
from fewglot.translate.validation import ValidationSet


class SupervisedTask:
    """A `Task` that draws batches from each direction in proportion to `direction_weights`."""

    def __init__(
        self,
        network: TranslationNetwork,
        pairs: Mapping[DirectionIndices, EncodedPairs],
        direction_weights: Mapping[DirectionIndices, float],
        dev: ValidationSet,
        settings: TranslatorSettings,
        seed: int,
    ) -> None:
        self.network, self.dev, self.schedule = network, dev, settings.schedule
        self.optimisers = build_optimisers(network, settings.training)
        # Two batches per update mix lengths and directions, and still have little padding.
        self.batches_per_update = 1 if self.schedule.batch_sentences else 2
        batch_size = (
            self.schedule.batch_tokens // self.batches_per_update,
            self.schedule.batch_sentences,
        )
        self.directions, self.direction_weights = (
            list(direction_weights),
            np.array(list(direction_weights.values())),
        )
        self.batches = [
            PairBatchIterator(pairs[direction], seed + index, *batch_size)
            for index, direction in enumerate(direction_weights)
        ]

    def iterate_updates(self, fraction: float) -> Iterator[Update]:
        """Yield one update, from the directions that are furthest behind their weights."""
        batches = []
        for _ in range(self.batches_per_update):
            consumed_counts = np.array(self._get_consumed_counts())
            index = int(np.argmin((consumed_counts + 0.5) / self.direction_weights))
            batches.append(self.batches[index].next_batch().to_batch(self.directions[index]))
        by_sentence = self.schedule.batch_sentences > 0
        yield build_likelihood_update(
            self.network, self.optimisers, batches, self.schedule.label_smoothing, by_sentence
        )

    def run_validation(self) -> dict[str, float]:
        """Return the metrics on the dev set."""
        return self.dev.compute_metrics(self.network)

    def state_dict(self) -> StateDict:
        """Return the number of consumed batches of each direction."""
        return {"taken": self._get_consumed_counts()}

    def load_state_dict(self, state: StateDict) -> None:
        """Restore the batch iterators from `state`."""
        for batches, consumed_count in zip(self.batches, state["taken"], strict=True):
            batches.consumed_count = consumed_count

    def _get_consumed_counts(self) -> list[int]:
        return [batches.consumed_count for batches in self.batches]
