"""Training pairs whose targets are corpus sentences and whose sources are mostly synthetic.

A source is a noisy word-by-word translation during the warm start, and a back-translation after it.
Some are a noisy copy of the target (denoising autoencoding), or come from parallel text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from numpy.random import Generator

from fewglot.data.arrays import IntArray
from fewglot.data.ragged import RaggedIds
from fewglot.runtime.process_group import ProcessGroup
from fewglot.translate.codecs.tokens import DirectionIndices, remove_links
from fewglot.translate.engines.pytorch import generate_distributed
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import EncodedPairs
from fewglot.translate.settings import TranslatorSettings
from fewglot.translate.unsupervised.corpus import EncodedCorpus
from fewglot.translate.unsupervised.noise import add_noise
from fewglot.translate.unsupervised.word_by_word import WordByWordTranslator


@dataclass(frozen=True)
class ExampleGenerator:
    """Builds denoising, word-by-word, back-translated and parallel examples."""

    network: TranslationNetwork
    languages: Sequence[EncodedCorpus]
    word_by_word: Mapping[DirectionIndices, WordByWordTranslator]
    """For every direction that is trained."""
    pairs: Mapping[DirectionIndices, EncodedPairs]
    settings: TranslatorSettings
    process_group: ProcessGroup

    def generate_pairs(
        self, direction: DirectionIndices, indices: IntArray, fraction: float, rng: Generator
    ) -> EncodedPairs:
        """Return one pair in `direction` for each of `indices` into the target's training rows.

        `fraction` is the run's progress from 0 to 1, which determines the kind of source.
        """
        parallel_count = rng.binomial(len(indices), self.compute_parallel_fraction(direction))
        targets = self.languages[direction[1]].sample_sentences(indices[parallel_count:], rng)
        sources = self._synthesize_sources(direction, remove_links(targets), fraction, rng)
        if parallel_count:
            pairs = self.pairs[direction]
            rows = rng.choice(
                len(pairs.sources), parallel_count, replace=parallel_count > len(pairs.sources)
            )
            sources = RaggedIds.from_chunks([sources, pairs.sources.select_rows(rows)])
            targets = RaggedIds.from_chunks([targets, pairs.targets.select_rows(rows)])
        return EncodedPairs(remove_links(sources), targets)

    def compute_parallel_fraction(self, direction: DirectionIndices) -> float:
        """Return the fraction of the examples in `direction` that come from parallel text.

        One pair has the weight of `pair_weight` monolingual sentences.
        """
        if not (pair_count := len(self.pairs[direction].sources) if direction in self.pairs else 0):
            return 0
        monolingual_count = max(0, len(self.languages[direction[1]].training_rows) - pair_count)
        weight = pair_count * self.settings.schedule.pair_weight
        return weight / (weight + monolingual_count)

    def _synthesize_sources(
        self, direction: DirectionIndices, targets: RaggedIds, fraction: float, rng: Generator
    ) -> RaggedIds:
        source, target = direction
        if source == target:
            sources = targets
        elif fraction < self.settings.schedule.warm_start:
            sources = self.word_by_word[target, source].sample_translations(targets, rng)
        else:
            sources = generate_distributed(
                self.process_group, self.network, targets, target, source
            )
            if not self.settings.noise.back_translations:
                return sources
        return add_noise(
            remove_links(sources), self.languages[source].filler_ids, self.settings.noise, rng
        )
