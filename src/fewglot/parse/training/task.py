"""The parser's training task: batch sampling, losses and validation."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.optim import AdamW

from fewglot.data.arrays import IntArray
from fewglot.data.batches import batch_by_tokens
from fewglot.data.sentence import Sentence
from fewglot.parse.model.examples import AnnotationCounts, Example, ParserBatch, get_lengths
from fewglot.parse.model.prediction import Predictor
from fewglot.parse.scores import GoldComparison, build_score_report
from fewglot.parse.settings import ParserSettings
from fewglot.parse.training.augmentation import TreeAugmenter, reorder_example
from fewglot.parse.training.unlabeled import LanguageAdversary, compute_self_training_loss
from fewglot.training.checkpoint import StateDict
from fewglot.training.optimisers import build_optimisers
from fewglot.training.task import Update

type AugmentedExamples = list[tuple[Example, IntArray | None]]
"""Each example with its augmented word order, or None if it is unchanged."""
type DevSets = Mapping[str, tuple[Sequence[Sentence], Sequence[Example]]]

_MAX_OVERSAMPLING = 10


class ParserTask:
    """The `Task` that trains on `trees`, and optionally on `unlabeled` text."""

    def __init__(
        self,
        predictor: Predictor,
        trees: Sequence[Example],
        unlabeled: Sequence[Example],
        dev: DevSets,
        settings: ParserSettings,
        seed: int,
    ) -> None:
        self.predictor, self.dev, self.settings, self.seed = predictor, dev, settings, seed
        self.network = network = predictor.network
        batch_words = settings.schedule.batch_words
        self.trees = BatchSampler(trees, batch_words, seed)
        self.unlabeled = BatchSampler(unlabeled, batch_words, seed + 1) if unlabeled else None
        self.augmenter = TreeAugmenter(settings.variation, predictor.vocabulary)
        # "judged" counts discriminator batches. The keys are saved and seed the augmentation.
        self.batch_counts = {"trees": 0, "unlabeled": 0, "judged": 0}

        parser_modules = torch.nn.ModuleList(
            module for module in network.children() if module is not network.tuned
        )
        parser_modules.register_parameter("root", network.root)
        self.parser_optimisers = build_optimisers(parser_modules, settings.training)
        if network.tuned:
            learning_rate = settings.encoder.learning_rate
            self.parser_optimisers.append(
                AdamW(network.tuned.parameters(), learning_rate, fused=True)
            )
        self.optimisers = list(self.parser_optimisers)
        self.classes = [None, *dict.fromkeys(example.language for example in unlabeled)]
        self.language_adversary = None
        if unlabeled and settings.unlabeled.objective != "self-training":
            self.language_adversary = LanguageAdversary(
                network.width, len(self.classes), settings.unlabeled, predictor.runtime.device
            )
            self.optimisers.append(self.language_adversary.optimiser)

    def iterate_updates(self, fraction: float) -> Iterator[Update]:
        """Yield one step's updates, the discriminator's first. `fraction` is the run's progress."""
        unlabeled: list[Example] = []
        if self.unlabeled and fraction >= self.settings.unlabeled.start:
            unlabeled = self.unlabeled[self._next_batch_index("unlabeled")]
            if self.language_adversary:
                yield from self._iterate_discriminator_updates(
                    self.language_adversary, self.unlabeled
                )
        examples = self.trees[self._next_batch_index("trees")]
        losses = partial(self._iterate_losses, self._sample_augmentations(examples), unlabeled)
        yield Update(self.parser_optimisers, losses, int(get_lengths(examples).sum()))

    def compare_with_gold(self) -> dict[str, GoldComparison]:
        """Parse the dev trees, and return the comparison for each language."""
        return {
            language: GoldComparison(gold, self.predictor.parse_sentences(gold, examples))
            for language, (gold, examples) in self.dev.items()
        }

    def run_validation(self) -> dict[str, float]:
        """Return the dev metrics. "score" is the official LAS, which includes punctuation."""
        scores = build_score_report(self.compare_with_gold())
        return {"score": scores["official_las"], "uas": scores["official_uas"]}

    def state_dict(self) -> StateDict:
        """Return the checkpoint state: batch counts ("drawn") and the adversary ("game")."""
        return {
            "drawn": self.batch_counts,
            "game": self.language_adversary.state_dict() if self.language_adversary else {},
        }

    def load_state_dict(self, state: StateDict) -> None:
        """Restore `state` from a checkpoint."""
        self.batch_counts = state["drawn"]
        if self.language_adversary:
            self.language_adversary.load_state_dict(state["game"])

    def _iterate_losses(
        self, trees: AugmentedExamples, unlabeled: list[Example], shard: slice
    ) -> Iterator[Tensor]:
        network, weight = self.network, self.settings.unlabeled.weight
        adversary = self.language_adversary
        tree_shard, unlabeled_shard = trees[shard], unlabeled[shard]
        if tree_shard:
            columns = [
                example.columns if order is None else example.columns[order]
                for example, order in trees
            ]
            counts = AnnotationCounts.from_columns(columns)
            batch = self._build_augmented_batch(tree_shard)
            context = network.encode_batch(batch)
            loss = network.compute_loss(context, batch, counts)
            if adversary and (shard_weight := _compute_shard_weight(trees, unlabeled, shard)):
                labeled_features = adversary.extract_features(context, [0] * len(tree_shard))
                unlabeled_features = self._extract_features(adversary, unlabeled_shard)
                adversary_loss = adversary.compute_parser_loss(labeled_features, unlabeled_features)
                loss = loss + weight * shard_weight * adversary_loss
            yield loss
        if unlabeled_shard and not adversary:
            word_count = int(get_lengths(unlabeled).sum())
            counts = AnnotationCounts(word_count, max(1, word_count - len(unlabeled)), word_count)
            batch = self._build_batch(unlabeled_shard)
            yield weight * compute_self_training_loss(network, batch, counts)

    def _iterate_discriminator_updates(
        self, adversary: LanguageAdversary, sampler: BatchSampler
    ) -> Iterator[Update]:
        for _ in range(self.settings.unlabeled.steps):
            batch_index = self._next_batch_index("judged")
            # Half a batch of labeled sentences and half a batch of unlabeled ones.
            trees = self._sample_augmentations(self.trees.sample_batch(batch_index)[::2])
            unlabeled = sampler.sample_batch(batch_index)[::2]
            losses = partial(self._iterate_discriminator_losses, adversary, trees, unlabeled)
            yield Update([adversary.optimiser], losses, 0)
            adversary.clip_critic_weights()

    def _iterate_discriminator_losses(
        self,
        adversary: LanguageAdversary,
        trees: AugmentedExamples,
        unlabeled: list[Example],
        shard: slice,
    ) -> Iterator[Tensor]:
        if shard_weight := _compute_shard_weight(trees, unlabeled, shard):
            with torch.no_grad():
                context = self.network.encode_batch(self._build_augmented_batch(trees[shard]))
                labeled_features = adversary.extract_features(context, [0] * len(trees[shard]))
                unlabeled_features = self._extract_features(adversary, unlabeled[shard])
            yield shard_weight * adversary.compute_discriminator_loss(
                labeled_features, unlabeled_features
            )

    def _extract_features(
        self, adversary: LanguageAdversary, examples: list[Example]
    ) -> tuple[Tensor, Tensor]:
        classes = [self.classes.index(example.language) for example in examples]
        context = self.network.encode_batch(self._build_batch(examples))
        return adversary.extract_features(context, classes)

    def _sample_augmentations(self, examples: list[Example]) -> AugmentedExamples:
        rng = Random(f"{self.seed} {self.batch_counts}")
        return [(example, self.augmenter.sample_word_order(example, rng)) for example in examples]

    def _build_augmented_batch(self, trees: AugmentedExamples) -> ParserBatch:
        encoded = self.predictor.encode_examples([example for example, _ in trees])
        word_orders = [word_order for _, word_order in trees]
        return self._build_batch(list(map(reorder_example, encoded, word_orders, strict=True)))

    def _build_batch(self, examples: list[Example]) -> ParserBatch:
        return ParserBatch.from_examples(
            self.predictor.encode_examples(examples), self.predictor.runtime.device
        )

    def _next_batch_index(self, stream: str) -> int:
        self.batch_counts[stream] += 1
        return self.batch_counts[stream] - 1


def _compute_shard_weight(
    trees: AugmentedExamples, unlabeled: list[Example], shard: slice
) -> float:
    """Return the weight of `shard` in a loss that needs both labeled and unlabeled sentences."""
    rows = range(min(len(trees), len(unlabeled)))
    return len(rows[shard]) / max(1, len(rows))


class BatchSampler:
    """Length-bucketed batches. Languages are sampled by the square root of their word counts."""

    def __init__(self, examples: Sequence[Example], batch_words: int, seed: int) -> None:
        self.examples, self._batch_words, self._seed = examples, batch_words, seed
        self._lengths = get_lengths(examples)
        names = [str(example.language) for example in examples]
        _, languages = np.unique(names, return_inverse=True)
        sizes = np.bincount(languages, self._lengths)
        repeats = sizes**-0.5 * sizes.sum() / np.sqrt(sizes).sum()
        self._repeats = repeats.clip(max=_MAX_OVERSAMPLING)[languages]
        self._first_epoch_batches = self._shuffle_batches(0)
        self._epoch, self._batches = 0, self._first_epoch_batches
        self.batches_per_epoch = len(self._batches)

    def __getitem__(self, batch_index: int) -> list[Example]:
        epoch, index = divmod(batch_index, self.batches_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._shuffle_batches(epoch)
        return [self.examples[row] for row in self._batches[index % len(self._batches)]]

    def sample_batch(self, batch_index: int) -> list[Example]:
        """Return a random batch, seeded by `batch_index`, without affecting the epoch order."""
        rng = np.random.default_rng([self._seed, batch_index, 1])
        index = rng.integers(len(self._first_epoch_batches))
        return [self.examples[row] for row in self._first_epoch_batches[index]]

    def _shuffle_batches(self, epoch: int) -> list[IntArray]:
        rng = np.random.default_rng([self._seed, epoch])
        repeat_counts = (self._repeats + 1e-9 + rng.random(len(self._repeats))).astype(int)
        rows = rng.permutation(np.repeat(np.arange(len(repeat_counts)), repeat_counts))
        batches = batch_by_tokens(self._lengths[rows] + 1, self._batch_words)
        return [rows[batches[i]] for i in rng.permutation(len(batches))]
