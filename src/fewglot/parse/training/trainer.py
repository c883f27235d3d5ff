"""A parser's training run: encoding, the training loop, calibration and the verdict."""

import logging
from dataclasses import dataclass, replace
from random import Random

import numpy as np
import torch

from fewglot.errors import UserError, format_option
from fewglot.parse.datasets import ParserData, SentencesByLanguage
from fewglot.parse.encoders.base import WordEncoder
from fewglot.parse.model.calibration import ArcCalibration
from fewglot.parse.model.examples import Example, encode_sentences
from fewglot.parse.model.network import ParserNetwork
from fewglot.parse.model.prediction import Predictor
from fewglot.parse.model.vocabulary import ParserVocabulary
from fewglot.parse.scores import GoldComparison
from fewglot.parse.settings import ParserSettings
from fewglot.parse.training.checks import build_verdict
from fewglot.parse.training.preprocessing import encode_in_chunks
from fewglot.parse.training.sizing import compute_default_steps
from fewglot.parse.training.task import DevSets, ParserTask
from fewglot.runtime.device import Runtime
from fewglot.storage.directory import TRIAL_DIRECTORY, VOCABULARIES_FILE, ModelDirectory
from fewglot.training.budget import Budget
from fewglot.training.loop import TrainingLoop
from fewglot.training.state import TrainingState
from fewglot.training.weights import copy_weights
from fewglot.verdict import Verdict

log = logging.getLogger(__name__)

_TRIAL_TIME_FRACTION = 0.55
_SAMPLE_SENTENCES = 500


@dataclass
class ParserTrainer:
    """Trains a new network on `data`, or fine-tunes a copy of `initial_network`."""

    data: ParserData
    unlabeled: SentencesByLanguage
    encoder: WordEncoder
    vocabulary: ParserVocabulary
    initial_network: ParserNetwork | None
    settings: ParserSettings
    runtime: Runtime
    seed: int

    def __post_init__(self) -> None:
        torch.manual_seed(self.seed)
        network = ParserNetwork(self.settings.network, self.encoder, self.vocabulary)
        if self.initial_network:
            network.initialize_from(self.initial_network)
        # The new calibration is fitted to uncalibrated probabilities.
        uncalibrated = self.vocabulary.model_copy(update={"calibration": ArcCalibration()})
        self._predictor = Predictor(
            self.encoder, network.to(self.runtime.device), uncalibrated, self.runtime
        )
        self._trees = self._build_examples(self.data.trees)
        if self.settings.network.decoder == "stack":
            self._drop_incomplete_trees()

    def run_training(self, directory: ModelDirectory, budget: Budget) -> Verdict:
        """Train within `budget`, save the parser in `directory`, and return the verdict.

        With a small treebank, a trial run gives the verdict, and a final run uses all trees.
        """
        trees, unlabeled, held_out = self._encode_datasets(budget.resolve_steps(None, 1, 1))
        dev = self._select_independent(held_out)
        directory.write_json(VOCABULARIES_FILE, self.vocabulary)
        network = self._predictor.network
        if self.settings.network.standardise and not self.initial_network:
            with torch.no_grad():
                sample = self._predictor.encode_examples(trees[:_SAMPLE_SENTENCES])
            network.fit_input_statistics(
                torch.cat([example.vectors for example in sample if example.vectors is not None])
            )

        def build_task(examples: list[Example]) -> ParserTask:
            return ParserTask(self._predictor, examples, unlabeled, dev, self.settings, self.seed)

        task = build_task(trees)
        baselines = task.compare_with_gold() if self.initial_network else None
        if not self.data.held_out_trees:
            state = self._run_loop(
                task, directory, budget, requires_improvement=bool(self.initial_network)
            )
            keeps_initial_weights = bool(self.initial_network) and not state.chosen["step"]
            verdict = self._finalize_run(task, baselines, directory, keeps_initial_weights)
            return verdict & state.build_verdict()

        log.info("The treebank is small, so a trial run with held-out trees comes first.")
        initial_weights = copy_weights(network)
        trial_budget = replace(
            budget, minutes=budget.minutes and budget.minutes * _TRIAL_TIME_FRACTION
        )
        self._run_loop(task, directory.create_subdirectory(TRIAL_DIRECTORY), trial_budget)
        verdict = self._finalize_run(task, baselines, directory)
        network.load_state_dict(initial_weights)
        held_out_examples = [
            example
            for _, examples in held_out.values()
            for example in examples
            if self._is_trainable(example)
        ]
        log.info("Training on all trees. The following scores are measured on training trees.")
        state = self._run_loop(build_task(trees + held_out_examples), directory, budget)
        return verdict & state.build_verdict()

    def _run_loop(
        self,
        task: ParserTask,
        directory: ModelDirectory,
        budget: Budget,
        requires_improvement: bool = False,
    ) -> TrainingState:
        torch.manual_seed(self.seed)
        steps = compute_default_steps(self.settings, task.trees.batches_per_epoch)
        loop = TrainingLoop(
            task,
            self.settings.training,
            self.runtime,
            directory,
            budget,
            tolerance=self.settings.schedule.tolerance,
            requires_improvement=requires_improvement,
        )
        return loop.run_with_budget(budget.resolve_steps(None, steps, steps))

    def _finalize_run(
        self,
        task: ParserTask,
        initial_comparisons: dict[str, GoldComparison] | None,
        directory: ModelDirectory,
        keeps_initial_weights: bool = False,
    ) -> Verdict:
        comparisons = task.compare_with_gold()
        probabilities = np.concatenate([result.confidences for result in comparisons.values()])
        is_correct = np.concatenate([result.is_arc_correct for result in comparisons.values()])
        calibration = ArcCalibration.from_predictions(probabilities, is_correct)
        calibrated = self.vocabulary.model_copy(update={"calibration": calibration})
        directory.write_json(VOCABULARIES_FILE, calibrated)
        gold = self.data.independent_dev
        return build_verdict(
            comparisons,
            initial_comparisons,
            {language: gold[language] for language in comparisons},
            keeps_initial_weights,
        )

    def _encode_datasets(self, budget: Budget) -> tuple[list[Example], list[Example], DevSets]:
        rng, gold = Random(0), self.data.dev
        datasets = [
            rng.sample(examples, len(examples))
            for examples in (self._trees, self._build_examples(self.unlabeled))
        ]
        datasets += [
            encode_sentences(treebank, language, self.vocabulary)
            for language, treebank in gold.items()
        ]
        encoded, chunk_count = encode_in_chunks(
            self._predictor, datasets, budget, self.vocabulary.encoded
        )
        self.vocabulary = self.vocabulary.model_copy(update={"encoded": chunk_count})
        trees, unlabeled, *dev_examples = encoded
        dev = {
            name: (gold[name][: len(examples)], examples)
            for name, examples in zip(gold, dev_examples, strict=True)
        }
        return trees, unlabeled, dev

    def _select_independent(self, held_out: DevSets) -> DevSets:
        """Drop near duplicates from `held_out`, which the time budget may have truncated."""
        dev = {}
        for language, (gold, examples) in held_out.items():
            rows = [row for row in self.data.independent_rows[language] if row < len(gold)]
            if rows:
                dev[language] = [gold[row] for row in rows], [examples[row] for row in rows]
        if not dev:
            raise UserError(
                f"There was no time to encode the dev trees. Increase {format_option('minutes')}.",
                code="time_budget_too_small",
                parameter="minutes",
            )
        return dev

    def _build_examples(self, sentences: SentencesByLanguage) -> list[Example]:
        return [
            example
            for name, treebank in sentences.items()
            for example in encode_sentences(treebank, name, self.vocabulary)
        ]

    def _is_trainable(self, example: Example) -> bool:
        return self.settings.network.decoder == "graph" or example.is_complete

    def _drop_incomplete_trees(self) -> None:
        complete = list(filter(self._is_trainable, self._trees))
        advice = "Partial trees need network.decoder=graph."
        if not complete:
            raise UserError(
                f"No tree is complete, with one root. {advice}", code="no_complete_trees"
            )
        if len(complete) < len(self._trees):
            log.warning(f"{len(self._trees) - len(complete):,} partial trees are skipped. {advice}")
        self._trees = complete
