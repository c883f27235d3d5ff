"""The phrase-based models of a supervised run, which replace the network where they are better."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fewglot.errors import format_option
from fewglot.storage.directory import ModelDirectory
from fewglot.storage.metadata import ModelMetadata
from fewglot.translate.drafts.lexicon import Direction, Lexicon
from fewglot.translate.engines.factory import select_engine
from fewglot.translate.phrase_tuning import PhraseTuner
from fewglot.translate.phrases.model import PhraseModels, write_phrase_models
from fewglot.translate.phrases.training import extend_language_model, train_phrase_models
from fewglot.translate.supervised.raw_text import encode_raw_sentences
from fewglot.translate.supervised.trainer import SupervisedTrainer
from fewglot.translate.translator import Translator
from fewglot.translate.validation import (
    ValidationSet,
    compute_quality,
    is_network_better,
    translate_dev_set,
)

log = logging.getLogger(__name__)


@dataclass
class PhraseCandidates:
    """One model for each direction of `dev`. `mode` is the setting `phrases`."""

    mode: str
    dev: ValidationSet
    raw_sentences: Mapping[str, Sequence[str]]
    """By language, text without translations."""
    models: PhraseModels = field(default_factory=dict)
    measures: dict[str, float] = field(default_factory=dict)
    """The dev scores of `models`."""

    def train_models(
        self,
        trainer: SupervisedTrainer,
        metadata: ModelMetadata,
        lexicons: dict[Direction, Lexicon],
        requested_directions: Collection[Direction],
    ) -> None:
        """Train on the pairs of `trainer`, and tune for a model with `metadata` and `lexicons`.

        Outside `requested_directions`, only the output length is tuned.
        """
        if self.mode == "never":
            return
        log.info("Training phrase-based models")
        untuned_models: PhraseModels = {}
        for bitext, pairs in zip(trainer.bitexts, trainer.encoded_pairs, strict=True):
            models = train_phrase_models(pairs, [trainer.codecs[name] for name in bitext.languages])
            untuned_models |= zip((bitext.languages, bitext.languages[::-1]), models, strict=True)
        network = self.dev.snapshot_network(trainer.task.network)
        engines = {network: select_engine("auto", network.settings, "cpu")(network)}
        translator = Translator(
            metadata, trainer.settings, dict(trainer.codecs), network, {}, engines, lexicons
        )
        for bitext in self.dev.bitexts:
            candidates, target = [untuned_models[bitext.languages]], bitext.languages[1]
            if sentences := self.raw_sentences.get(target):
                log.info(f"{target}: {len(sentences):,} raw sentences for the language model")
                ids = encode_raw_sentences(sentences, trainer.codecs[target])
                candidates += extend_language_model(candidates[0], ids, trainer.codecs[target])
            self.models[bitext.languages] = PhraseTuner(translator, bitext).tune_model(
                candidates, bitext.languages in requested_directions
            )
        translator = replace(translator, phrase_models=self.models)
        outputs = [translate_dev_set(translator, bitext) for bitext in self.dev.bitexts]
        self.measures = self.dev.score_outputs(outputs)
        del self.measures["score"]
        scores = ", ".join(f"{name} {value:.4g}" for name, value in self.measures.items())
        log.info(f"phrases: {scores}")

    def get_qualities(self, directions: Collection[Direction]) -> dict[Direction, float]:
        """Return the `compute_quality` of the model of each of `directions` that has one."""
        return {
            key: compute_quality(self.measures, key) for key in directions if key in self.models
        }

    def discard_inferior_models(self, network_measures: Mapping[str, float]) -> None:
        """Keep only the models that beat a network with the dev `network_measures`."""
        for direction in list(self.models):
            if self.mode == "auto" and is_network_better(
                network_measures, self.measures, direction
            ):
                del self.models[direction]
            name = "phrase-based model" if direction in self.models else "network"
            log.info(f"{' to '.join(direction)} uses the {name}")
        if self.raw_sentences.keys() - {target for _, target in self.models}:
            log.warning(
                "Some of the raw text is unused, as only a phrase-based model learns from it. For "
                f"back-translation, add {format_option('settings', {'vocabulary.subwords': 0})}."
            )

    def save_models(self, directory: ModelDirectory) -> None:
        """Write the remaining models to `directory`."""
        if self.mode != "never":
            write_phrase_models(directory, self.models)
