"""Set-up, training and verdict of fine-tuning. Weights that fail acceptance are not saved."""

import logging

import torch

from fewglot.data.bitext import Bitext
from fewglot.runtime.device import Runtime
from fewglot.storage.directory import WEIGHTS_FILE, ModelDirectory
from fewglot.training.budget import Budget
from fewglot.training.loop import TrainingLoop
from fewglot.training.state import TrainingState
from fewglot.translate.codecs.saved import write_codecs
from fewglot.translate.finetuning.acceptance import AcceptanceTest
from fewglot.translate.finetuning.adversarial import AdversarialTask
from fewglot.translate.finetuning.objectives import LikelihoodTask, MinimumRiskTask
from fewglot.translate.finetuning.phrases import finetune_phrases
from fewglot.translate.finetuning.settings import FineTuneSettings
from fewglot.translate.finetuning.sizing import fit_budget
from fewglot.translate.pairs import encode_pairs
from fewglot.translate.translator import Translator
from fewglot.translate.validation import ValidationSet
from fewglot.verdict import Verdict

log = logging.getLogger(__name__)

_TASK_CLASSES = {
    "adversarial": AdversarialTask,
    "mrt": MinimumRiskTask,
    "likelihood": LikelihoodTask,
}


class FineTuner:
    """Fine-tunes on `bitext`. The constructor validates all input before any file is written."""

    def __init__(
        self,
        initial_translator: Translator,
        bitext: Bitext,
        dev: Bitext,
        settings: FineTuneSettings,
        runtime: Runtime,
        seed: int,
    ) -> None:
        torch.manual_seed(seed)
        self.settings, self.runtime, self._bitext = settings, runtime, bitext
        dev_set = ValidationSet.from_bitexts(
            [dev], initial_translator.codecs, settings.dev_sentences, runtime.process_group
        )
        pairs = encode_pairs(bitext, initial_translator.codecs, settings.max_length)
        self._pairs = pairs
        source, target = map(initial_translator.languages.index, bitext.languages)
        network = (
            initial_translator.get_saved_network(*bitext.languages)
            .build_network()
            .to(runtime.device)
        )
        for embedding in network.embeddings:
            embedding.words.requires_grad_(not settings.frozen_words)
        self.acceptance = AcceptanceTest(initial_translator, dev_set)
        self.has_improved = False
        """Whether `run_training` has saved a fine-tuned model, and not the starting one."""
        self.task = _TASK_CLASSES[settings.objective](
            network, pairs, (source, target), self.acceptance, settings, seed
        )

    def run_training(
        self, output_directory: ModelDirectory, budget: Budget, requires_network: bool
    ) -> Verdict:
        """Train within `budget`, save the model to `output_directory`, and return the verdict.

        Where a phrase-based model translates, the network is trained only if `requires_network`.
        """
        translator, dev = self.acceptance.initial_translator, self.task.dev
        direction, network_measures = self._bitext.languages, None
        has_phrases = direction in translator.phrase_models
        write_codecs(output_directory, dev.codecs)
        verdict, outputs = Verdict(), []
        if has_phrases and not requires_network:
            output_directory.write_arrays(WEIGHTS_FILE, self.acceptance.initial_network.arrays)
        elif (verdict := self._train_network(output_directory, budget)).worked:
            with self.runtime.autocast():
                (outputs,) = dev.translate_sources(self.task.network)
            network_measures = dev.score_outputs([outputs])
        self.has_improved = bool(outputs)
        if has_phrases and (
            result := finetune_phrases(
                translator, self._pairs, dev, network_measures, output_directory
            )
        ):
            phrase_verdict, outputs = result
            if self.has_improved and not phrase_verdict.worked:
                log.warning(
                    "The network has improved, but the unchanged phrase-based model is still "
                    "better. Only an export or another engine uses the network."
                )
            else:
                verdict, self.has_improved = phrase_verdict, phrase_verdict.worked
        # An accepted gain is saved even if a baseline is still better, but the verdict fails.
        return (
            verdict & dev.build_verdict([outputs], [direction], [self._bitext])
            if verdict.worked
            else verdict
        )

    def _train_network(self, output_directory: ModelDirectory, budget: Budget) -> Verdict:
        """Train and save the network, and return the verdict of the acceptance test."""
        direction = " to ".join(self._bitext.languages)
        log.info(self.task.network.description)
        log.info(f"Fine-tuning {direction} only, by the objective {self.settings.objective}")
        fitted_budget = fit_budget(budget, len(self._pairs.sources), self.settings)
        loop = TrainingLoop(
            self.task,
            self.settings.training,
            self.runtime,
            output_directory,
            budget,
            requires_improvement=True,
            pretraining_updates=self.task.iterate_pretraining_updates(fitted_budget),
        )
        state = loop.run_with_budget(fitted_budget)
        measures = self._select_measures(state)
        verdict = self.acceptance.build_verdict(measures)
        if not verdict.worked:
            # A checkpoint of 0.4.0 may have chosen weights that fail the acceptance test.
            output_directory.write_arrays(WEIGHTS_FILE, self.acceptance.initial_network.arrays)
            return verdict & state.build_verdict()
        if state.has_diverged:
            log.warning(
                f"Training stopped at step {state.step}, as the loss was not finite. The weights "
                f"of step {state.chosen['step']} are kept. Try a lower training.learning_rate."
            )
        return verdict

    def _select_measures(self, state: TrainingState) -> dict[str, float]:
        """Return the selected weights' metrics or, if step 0 was selected, the best rejected."""
        if state.chosen["step"]:
            is_complete = "p_value" in state.chosen  # 0.4.0 recorded BLEU and chrF only
            return state.chosen if is_complete else self.task.run_validation()
        rejected = [
            metrics for metrics in state.validations if metrics["step"] and "p_value" in metrics
        ]
        if not rejected:
            return self.task.run_validation()
        return max(rejected, key=lambda metrics: metrics["bleu_gain"])
