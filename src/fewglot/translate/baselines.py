"""The check of a translator against what needs no translator, and the kind of draft to expect."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from fewglot.data.bitext import Bitext
from fewglot.translate.scores import compute_chrf
from fewglot.verdict import Check, CheckCode
from fewglot.word_alignment.tokenized import TokenizedText
from fewglot.word_alignment.training import train_aligner

_MAX_DICTIONARY_PAIRS = 10_000
_MIN_MARGIN_OVER_CHANCE = 3.0
_SUFFICIENT_CHRF = 80.0
"""Between languages that match word for word, a model this good need not beat the baselines."""
_DRAFT_KINDS = (
    (0.45, "a usable draft: most sentences need light correction"),
    (0.15, "a rough draft: many words and phrases are right, but most sentences need rewriting"),
    (0.0, "only hints: single words are right, but sentences must be written anew"),
)
"""By the minimum fraction of the distance from the chance chrF to 100."""


def learn_dictionary(bitext: Bitext) -> dict[str, str]:
    """Return the most often linked translation of each case-folded source word of `bitext`."""
    pairs = list(islice(bitext.lines, 0, None, 1 + len(bitext.lines) // _MAX_DICTIONARY_PAIRS))
    source_profile, target_profile = bitext.orthographies.values()
    source = TokenizedText.from_tokens(
        map(source_profile.fold_case, source_profile.tokenize(line)) for line, _ in pairs
    )
    target = TokenizedText.from_tokens(target_profile.tokenize(line) for _, line in pairs)
    counts = train_aligner(source, target).links.count_word_pairs(source, target)
    best_ids = np.ravel(counts.argmax(axis=1)).tolist()
    linked_rows = np.flatnonzero(np.diff(counts.indptr)).tolist()
    return {source.words[row]: target.words[best_ids[row]] for row in linked_rows}


def check_against_baselines(
    dev: Bitext, outputs: Sequence[str], dictionary: Mapping[str, str] | None
) -> Check:
    """Compare `outputs`, the translations of `dev`, with copying, chance and `dictionary`.

    Without a `dictionary`, from `learn_dictionary`, there is no word-by-word baseline.
    """
    sources, references = zip(*dev.lines, strict=True)
    chrf, chance = compute_chrf(outputs, references), _compute_chance_chrf(outputs, references)
    baselines = {"copy": compute_chrf(sources, references)}
    if dictionary is not None:
        profile = dev.orthographies[dev.languages[0]]
        glosses = [
            " ".join(dictionary.get(profile.fold_case(w), w) for w in profile.tokenize(source))
            for source in sources
        ]
        baselines["word_by_word"] = compute_chrf(glosses, references)
    names = {"copy": "copying the source", "word_by_word": "word-by-word translation"}
    comparisons = ", ".join(f"{score:.1f} for {names[key]}" for key, score in baselines.items())
    message = (
        f"{' to '.join(dev.languages)} scores {chrf:.1f} chrF on {len(outputs):,} dev sentences, "
        f"against {comparisons} and {chance:.1f} by chance. "
    )
    is_above_chance = chrf >= chance + _MIN_MARGIN_OVER_CHANCE
    passed = is_above_chance and chrf > min(_SUFFICIENT_CHRF, max(baselines.values()))
    if passed:
        gain = (chrf - chance) / (100 - chance)
        message += f"Expect {next(kind for minimum, kind in _DRAFT_KINDS if gain >= minimum)}"
    elif is_above_chance:
        message += "It is no better than a baseline. Train for longer or on more pairs"
    else:
        message += (
            "Its output hardly depends on the source. Check that the files are line-aligned, "
            "and train for longer or on more pairs"
        )
    direction = "-".join(dev.languages)
    measures = {f"{key}_chrf_{direction}": s for key, s in {**baselines, "chance": chance}.items()}
    return Check(code=CheckCode.DEV_SCORE, passed=passed, message=message, measures=measures)


def _compute_chance_chrf(outputs: Sequence[str], references: Sequence[str]) -> float:
    """Return the chrF of each of `outputs` against another reference of about the same length."""
    order = sorted(range(len(references)), key=lambda row: len(references[row]))
    return compute_chrf(
        [outputs[row] for row in order], [references[row] for row in [order[-1], *order[:-1]]]
    )
