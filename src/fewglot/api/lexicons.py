"""Learning, calibrating and saving a translator's lexicons."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from fewglot.data.bitext import Bitext
from fewglot.storage.directory import ModelDirectory
from fewglot.translate.drafts.calibration import collect_samples, fit_calibration
from fewglot.translate.drafts.learning import learn_lexicons
from fewglot.translate.drafts.lexicon import Direction, Lexicon, index_lexicons, write_lexicons
from fewglot.translate.translator import Translator

log = logging.getLogger(__name__)


def learn_all_lexicons(
    training_sets: Sequence[Bitext], negators: Mapping[str, Collection[str]]
) -> dict[Direction, Lexicon]:
    """Return the uncalibrated lexicons of both directions of each of `training_sets`.

    `negators`, by language, replace the search for them.
    """
    lexicons = index_lexicons(
        lexicon for bitext in training_sets for lexicon in learn_lexicons(bitext, negators)
    )
    for bitext in training_sets:
        if negation := lexicons[bitext.languages].negation:
            log.info(f"{negation.language}: negators: {', '.join(negation.negators)}")
    return lexicons


def update_lexicons(
    directory: ModelDirectory,
    lexicons: Mapping[Direction, Lexicon],
    training_set: Bitext,
    dev_set: Bitext,
) -> None:
    """Save `lexicons` in `directory`, extended by the `training_set` of its fine-tuned translator.

    The confidence of the fine-tuned direction is calibrated again on `dev_set`.
    """
    if training_set.languages not in lexicons:
        return  # the new pairs alone would misjudge which words the network knows
    updates = index_lexicons(learn_lexicons(training_set, {}))
    extended = {key: lexicons[key].extend_with(updates[key]) for key in updates}
    save_calibrated_lexicons(directory, {**lexicons, **extended}, [dev_set])


def save_calibrated_lexicons(
    directory: ModelDirectory, lexicons: Mapping[Direction, Lexicon], dev_sets: Sequence[Bitext]
) -> None:
    """Save `lexicons` in `directory`, calibrated for its translator in each of `dev_sets`."""
    translator = replace(Translator.from_directory(directory, "cpu"), lexicons=dict(lexicons))
    calibrated, directions = dict(lexicons), translator.metadata.directions
    for bitext in dev_sets:
        direction = bitext.languages
        if direction in lexicons and (directions is None or direction in directions):
            samples = collect_samples(translator.get_direction_model(*direction), bitext.lines)
            update = {"calibration": fit_calibration(samples)}
            calibrated[direction] = lexicons[direction].model_copy(update=update)
    write_lexicons(directory, calibrated)
