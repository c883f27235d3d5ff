"""Fine-tuning of a direction that a phrase-based model translates."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from fewglot.storage.directory import ModelDirectory
from fewglot.translate.finetuning.acceptance import AcceptanceTest
from fewglot.translate.pairs import EncodedPairs
from fewglot.translate.phrase_tuning import PhraseTuner
from fewglot.translate.phrases.model import write_phrase_models
from fewglot.translate.phrases.training import adapt_phrase_model
from fewglot.translate.translator import Translator
from fewglot.translate.validation import ValidationSet, is_network_better, translate_dev_set
from fewglot.verdict import Verdict

log = logging.getLogger(__name__)


def finetune_phrases(
    translator: Translator,
    pairs: EncodedPairs,
    dev: ValidationSet,
    network_measures: Mapping[str, float] | None,
    output_directory: ModelDirectory,
) -> tuple[Verdict, list[str]] | None:
    """Add `pairs` to the phrase-based model of `translator` for the one direction of `dev`.

    Save the new model in `output_directory` if it passes the acceptance test, or else the old one,
    and return that test's verdict and the saved model's dev translations. If a fine-tuned network
    with `network_measures` is better, save neither and return None.
    """
    (bitext,) = dev.bitexts
    direction, models = bitext.languages, dict(translator.phrase_models)
    log.info(f"Adding the pairs to the phrase-based model of {' to '.join(direction)}")
    acceptance, outputs = AcceptanceTest(translator, dev), translate_dev_set(translator, bitext)
    measures = acceptance.measure_outputs(outputs)
    codecs = [translator.codecs[language] for language in direction]
    candidates = adapt_phrase_model(models[direction], pairs, codecs)
    new_model = PhraseTuner(translator, bitext).tune_model(candidates, searches_weights=False)
    new_outputs = translate_dev_set(
        replace(translator, phrase_models={direction: new_model}), bitext
    )
    new_measures = acceptance.measure_outputs(new_outputs)
    if (verdict := acceptance.build_verdict(new_measures)).worked:
        models[direction], outputs, measures = new_model, new_outputs, new_measures
    if network_measures and is_network_better(network_measures, measures, direction):
        log.info("The fine-tuned network is better, and replaces the phrase-based model")
        del models[direction]
    write_phrase_models(output_directory, models)
    return (verdict, outputs) if direction in models else None
