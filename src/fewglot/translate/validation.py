"""Validation of a translator on the user's dev set, for model selection and the verdict."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

import numpy as np

from fewglot.data.bitext import Bitext
from fewglot.data.ragged import RaggedIds
from fewglot.errors import UserError, format_option
from fewglot.runtime.process_group import ProcessGroup
from fewglot.training.weights import convert_to_arrays
from fewglot.translate import DEFAULT_BEAM_SIZE
from fewglot.translate.baselines import check_against_baselines, learn_dictionary
from fewglot.translate.codecs.base import TextCodec
from fewglot.translate.engines.base import Engine, SearchRequest
from fewglot.translate.engines.factory import select_engine
from fewglot.translate.engines.lines import translate_lines
from fewglot.translate.engines.pytorch import translate_distributed
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.model.saved import SavedNetwork
from fewglot.translate.scores import compute_translation_scores
from fewglot.translate.translator import Translator
from fewglot.verdict import Check, CheckCode, Verdict

_MIN_DECISIVE_BLEU = 20
"""Above it, BLEU is reliable, and chrF would only favour the phrases' longer output."""


@dataclass(frozen=True)
class ValidationSet:
    """Validation pairs, scored as by `Translator.evaluate`."""

    bitexts: Sequence[Bitext]
    """One bitext per direction."""
    codecs: Mapping[str, TextCodec]
    process_group: ProcessGroup

    @classmethod
    def from_bitexts(
        cls,
        bitexts: Sequence[Bitext],
        codecs: Mapping[str, TextCodec],
        max_sentences: int,
        process_group: ProcessGroup,
    ) -> Self:
        """Sample evenly spaced pairs from `bitexts`, about `max_sentences` at most in total.

        Their languages must be those of `codecs`. Translation is sharded over `process_group`.
        """
        samples = []
        for bitext in bitexts:
            if unknown_languages := [name for name in bitext.languages if name not in codecs]:
                raise UserError(
                    f"{format_option('dev')}: the language '{unknown_languages[0]}' is not one of "
                    f"{', '.join(codecs)}.",
                    code="unknown_language",
                    parameter="dev",
                )
            bitext.check_languages({name: codec.vocabulary for name, codec in codecs.items()})
            count = min(len(bitext.lines), -(-max_sentences // len(bitexts)))
            rows = np.arange(count) * len(bitext.lines) // count
            samples.append(replace(bitext, lines=[bitext.lines[row] for row in rows.tolist()]))
        return cls(samples, codecs, process_group)

    @property
    def references(self) -> list[list[str]]:
        """The reference translations of each direction."""
        return [[reference for _, reference in bitext.lines] for bitext in self.bitexts]

    def snapshot_network(self, network: TranslationNetwork) -> SavedNetwork:
        """Return the current weights of `network`, for an engine."""
        sizes = [len(codec) for codec in self.codecs.values()]
        return SavedNetwork(network.settings, sizes, convert_to_arrays(network.state_dict()))

    def translate_sources(self, network: TranslationNetwork) -> list[list[str]]:
        """Return each direction's outputs of `network`, with the default engine and precision."""
        saved_network = self.snapshot_network(network)
        engine = select_engine("auto", network.settings, str(network.device))(saved_network)
        return [self.translate_bitext(engine, bitext) for bitext in self.bitexts]

    def translate_bitext(self, engine: Engine, bitext: Bitext) -> list[str]:
        """Return the normalized translation of each source line of `bitext` by `engine`."""
        source, target = map(list(self.codecs).index, bitext.languages)
        request = SearchRequest((source, target), DEFAULT_BEAM_SIZE)

        def search(sources: RaggedIds, length_ratio: float) -> RaggedIds:
            return translate_distributed(
                self.process_group,
                lambda shard: engine.translate_ids(request, shard, length_ratio),
                sources,
            )

        lines = [source_line for source_line, _ in bitext.lines]
        outputs = translate_lines(search, self.codecs, lines, *bitext.languages)
        return list(map(self.codecs[bitext.languages[1]].orthography.normalize, outputs))

    def score_outputs(self, outputs: list[list[str]]) -> dict[str, float]:
        """Return BLEU and chrF for each direction of `outputs`, and the mean BLEU as "score"."""
        direction_scores = [
            compute_translation_scores(*sides)
            for sides in zip(outputs, self.references, strict=True)
        ]
        measures = {"score": fmean(float(scores["bleu"]) for scores in direction_scores)}
        for bitext, scores in zip(self.bitexts, direction_scores, strict=True):
            measures |= {
                format_metric_key(metric, bitext.languages): float(scores[metric])
                for metric in ("bleu", "chrf")
            }
        return measures

    def compute_metrics(self, network: TranslationNetwork) -> dict[str, float]:
        """Return the metrics of `score_outputs` for the translations by `network`."""
        return self.score_outputs(self.translate_sources(network))

    def build_verdict(
        self,
        outputs: list[list[str]],
        requested_directions: Collection[tuple[str, str]],
        training_sets: Sequence[Bitext] = (),
    ) -> Verdict:
        """Compare the `outputs` of `requested_directions` with baselines, unless data overlaps.

        The other directions are only measured. `training_sets` give the word-by-word baseline.
        """
        measures = self.score_outputs(outputs)
        del measures["score"]
        checks = self.check_contamination() or [
            check_against_baselines(dev, dev_outputs, _learn_dev_dictionary(dev, training_sets))
            for dev, dev_outputs in zip(self.bitexts, outputs, strict=True)
            if dev.languages in requested_directions
        ]
        return Verdict(
            checks=[c.model_copy(update={"measures": measures | c.measures}) for c in checks]
        )

    def check_contamination(self) -> list[Check]:
        """Return a failed check for each validation set that overlaps the training data."""
        causes = dict.fromkeys(filter(None, (bitext.contamination for bitext in self.bitexts)))
        advice = "so the dev score is no evidence. Give other dev pairs"
        return [
            Check(code=CheckCode.INDEPENDENCE, passed=False, message=f"{cause}, {advice}")
            for cause in causes
        ]


def compute_max_dev_sentences(core_minutes: float) -> int:
    """Return a validation set size that can be translated several times within `core_minutes`."""
    return int(min(3_000, max(200, 400 * core_minutes)))


def translate_dev_set(translator: Translator, dev: Bitext) -> list[str]:
    """Return the normalized translations of the sources of `dev`, as `translator` gives users."""
    return translator.translate_for_scoring((line for line, _ in dev.lines), *dev.languages)


def _learn_dev_dictionary(dev: Bitext, training_sets: Sequence[Bitext]) -> dict[str, str] | None:
    """Return the dictionary for the direction of `dev`, if one of `training_sets` has its pairs."""
    for bitext in training_sets:
        if set(bitext.languages) == set(dev.languages):
            return learn_dictionary(bitext.orient_from(dev.languages[0]))
    return None


def format_metric_key(metric: str, direction: tuple[str, str]) -> str:
    """Return the name of the dev measure `metric` for `direction`, (source, target)."""
    return f"dev_{metric}_{'-'.join(direction)}"


def compute_quality(measures: Mapping[str, float], direction: tuple[str, str]) -> float:
    """Return the mean of BLEU and chrF for `direction`, in `measures` of `score_outputs`."""
    return fmean(measures[format_metric_key(metric, direction)] for metric in ("bleu", "chrf"))


def is_network_better(
    network_measures: Mapping[str, float],
    phrase_measures: Mapping[str, float],
    direction: tuple[str, str],
) -> bool:
    """Compare a network and a phrase-based model in `direction`, by their `score_outputs`."""
    key = format_metric_key("bleu", direction)
    if network_measures[key] >= max(_MIN_DECISIVE_BLEU, phrase_measures[key]):
        return True
    return compute_quality(network_measures, direction) >= compute_quality(
        phrase_measures, direction
    )
