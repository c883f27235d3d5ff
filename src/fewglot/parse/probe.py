"""The language test: a probing classifier that predicts the language from the parser's states."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fewglot.errors import UserError
from fewglot.parse.model.examples import Example
from fewglot.parse.model.prediction import Predictor

_MAX_SENTENCES = 500
_HIDDEN_SIZE, _BATCH_WORDS, _STEPS = 512, 128, 1_500
_TEST_STRIDE = 5


def run_language_probe(
    predictor: Predictor, languages: Sequence[Sequence[Example]]
) -> dict[str, float]:
    """Train an MLP on the word states of `languages`, one list of examples per language.

    Return its macro-averaged accuracy on held-out sentences and the chance level, in percent.
    """
    if len(languages) < 2 or min(map(len, languages)) < _TEST_STRIDE:
        raise UserError(
            f"The language test needs two or more languages, with {_TEST_STRIDE} sentences each.",
            code="too_little_probe_data",
            parameter="language_test",
        )
    samples = [
        examples[:: max(1, len(examples) // _MAX_SENTENCES)][:_MAX_SENTENCES]
        for examples in languages
    ]
    test_states = [_compute_states(predictor, examples[::_TEST_STRIDE]) for examples in samples]
    training_states = [
        _compute_states(
            predictor, [example for i, example in enumerate(examples) if i % _TEST_STRIDE]
        )
        for examples in samples
    ]
    with torch.random.fork_rng([]), torch.enable_grad():
        torch.manual_seed(0)
        sizes = (predictor.network.width, _HIDDEN_SIZE), (_HIDDEN_SIZE, len(languages))
        probe = nn.Sequential(nn.Linear(*sizes[0]), nn.ReLU(), nn.Linear(*sizes[1]))
        optimiser = torch.optim.Adam(probe.parameters(), 1e-3, fused=True)
        words_per_language = max(1, _BATCH_WORDS // len(languages))
        labels = torch.arange(len(languages)).repeat_interleave(words_per_language)
        for _ in range(_STEPS):
            inputs = [
                states[torch.randint(len(states), (words_per_language,))]
                for states in training_states
            ]
            optimiser.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(probe(torch.cat(inputs)), labels))
            optimiser.step()
    accuracies = [
        (probe(states).argmax(dim=1) == i).float().mean() for i, states in enumerate(test_states)
    ]
    accuracy = 100 * float(torch.stack(accuracies).mean())
    return {"accuracy": round(accuracy, 2), "chance": round(100 / len(languages), 2)}


@torch.no_grad()
def _compute_states(predictor: Predictor, examples: Sequence[Example]) -> Tensor:
    """Return the contextualized states of `examples`: (words, width), on the CPU."""
    network = predictor.network.eval()
    with predictor.runtime.autocast():
        states = [
            network.encode_batch(batch).states[:, 1:][batch.is_word]
            for _, batch in predictor.iterate_batches(examples)
        ]
    return torch.cat(states).float().cpu()
