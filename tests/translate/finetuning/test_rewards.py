"""Sentence BLEU, roll-out rewards and the policy gradient, against exact computations."""

from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics.bleu import BLEU

from fewglot.data.batches import pad_sequences
from fewglot.data.ragged import RaggedIds
from fewglot.search import Rollouts
from fewglot.text.special_tokens import BOS, EOS, PAD
from fewglot.translate.finetuning.bleu import compute_sentence_bleu
from fewglot.translate.finetuning.discriminator import Discriminator
from fewglot.translate.finetuning.policy import (
    compute_policy_loss,
    compute_rewards,
    estimate_token_values,
)
from fewglot.translate.finetuning.sampling import PolicySampler
from fewglot.translate.finetuning.settings import DiscriminatorSettings, PolicySettings
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import EncodedPairs
from fewglot.translate.settings import TranslatorNetworkSettings

SENTENCE = st.lists(st.integers(3, 6), max_size=14)
SOURCE, REFERENCE, WORD_IDS, MAX_LENGTH, TEMPERATURE = [3, 4, 5], [4, 3], (3, 4), 3, 0.8
OUTPUTS = [
    [*words, EOS][:MAX_LENGTH]
    for length in range(1, MAX_LENGTH + 1)
    for words in product(WORD_IDS, repeat=length)
]
POLICY = PolicySettings(discriminator_weight=0.7)


def pad_batch(sentences, end=EOS):
    return torch.tensor(pad_sequences(RaggedIds.from_lists(sentences), end))


@given(st.lists(st.tuples(SENTENCE, SENTENCE.filter(bool)), min_size=1, max_size=6))
def test_batched_bleu_equals_sacrebleu(pairs):
    metric = BLEU(tokenize="none", smooth_method="add-k", smooth_value=1, effective_order=True)
    lines = [[" ".join(map(str, side)) for side in pair] for pair in pairs]
    expected = [
        metric.sentence_score(output, [reference]).score / 100 for output, reference in lines
    ]
    actual = compute_sentence_bleu(*map(pad_batch, zip(*pairs, strict=True)))
    assert actual.tolist() == pytest.approx(expected, abs=1e-5)


@pytest.fixture(params=["transformer", "rnnsearch", "gru"])
def network(request):
    torch.manual_seed(0)
    layers = 2 if request.param == "gru" else 1
    sizes = {"width": 8, "heads": 1, "hidden": 8, "dropout": 0.3, "informed_start": False}
    sizes |= {"encoder_layers": layers, "decoder_layers": layers}
    return TranslationNetwork(
        TranslatorNetworkSettings(architecture=request.param, **sizes), [6, 5]
    )


@pytest.fixture
def discriminator():
    torch.manual_seed(1)
    discriminator = Discriminator(
        6, 5, DiscriminatorSettings(embedding=8, filters=4, hidden=0, softening=1)
    )
    for parameter in discriminator.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return discriminator


def build_sampler(network, batch_size):
    sampler = PolicySampler(
        network, EncodedPairs.from_lists([(SOURCE, REFERENCE)] * batch_size), (0, 1), TEMPERATURE
    )
    sampler.max_lengths[:] = MAX_LENGTH
    return sampler


def enumerate_outputs(network, discriminator):
    """Return the probability of each of `OUTPUTS`, by incremental decoding, and its reward."""
    network.eval()
    probabilities, rewards = [], []
    for output in OUTPUTS:
        state, probability = network.start_decoding(pad_batch([SOURCE]), 0, 1), 1
        for previous_token, token in zip([BOS, *output], output, strict=False):
            logits = state.decode_step(torch.tensor([previous_token]))[0]
            probability = probability * (logits / TEMPERATURE).softmax(0)[token]
        probabilities.append(probability)
        target = torch.tensor([output])
        human_probability = discriminator.predict_probability(
            pad_batch([SOURCE]), target, torch.tensor([0])
        )
        rewards.append(
            0.7 * (human_probability - 0.5)
            + 0.3 * compute_sentence_bleu(target, pad_batch([REFERENCE]))
        )
    network.train()
    return torch.stack(probabilities), torch.cat(rewards)


def compute_gradient(network, value):
    gradients = torch.autograd.grad(value, list(network.parameters()), allow_unused=True)
    return torch.cat(
        [gradient.to_dense().flatten() for gradient in gradients if gradient is not None]
    )


def test_the_policy_gradient_over_all_outputs_is_the_exact_gradient(network, discriminator):
    probabilities, rewards = enumerate_outputs(network, discriminator)
    assert probabilities.sum().item() == pytest.approx(1)
    indices = torch.arange(len(OUTPUTS))
    rollouts = Rollouts(
        pad_batch(OUTPUTS, PAD)[:, :MAX_LENGTH],
        indices,
        indices[:, None, None].repeat(1, MAX_LENGTH + 1, 1),
    )
    loss = compute_policy_loss(
        build_sampler(network, len(indices)), rollouts, probabilities.detach() * rewards, "sample"
    )
    expected = compute_gradient(network, probabilities @ rewards)
    assert (compute_gradient(network, -loss) - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize("credit", ["sample", "roll-outs"])
@pytest.mark.slow
def test_the_sampled_policy_gradient_approaches_the_exact_one(network, discriminator, credit):
    probabilities, rewards = enumerate_outputs(network, discriminator)
    sampler = build_sampler(network, 12_000)
    rollouts = sampler.sample_rollouts(1, 3)
    centred_rewards = (
        compute_rewards(sampler, rollouts, discriminator, POLICY).total - rewards.mean()
    )
    actual = compute_gradient(
        network, -compute_policy_loss(sampler, rollouts, centred_rewards, credit) / 12_000
    )
    expected = compute_gradient(network, probabilities @ rewards)
    assert (actual - expected).norm() < 0.08 * expected.norm()


def test_token_value_is_the_expected_reward_of_its_prefix(network, discriminator):
    probabilities, rewards = enumerate_outputs(network, discriminator)
    sampler = build_sampler(network, 6)
    rollouts = sampler.sample_rollouts(1, 1_000)
    values = estimate_token_values(
        rollouts, compute_rewards(sampler, rollouts, discriminator, POLICY).total
    )
    for sample, actual in zip(rollouts.sequences.tolist(), values.tolist(), strict=False):
        for length in range(1, len([token for token in sample if token != PAD]) + 1):
            has_prefix = torch.tensor([output[:length] == sample[:length] for output in OUTPUTS])
            expected = (
                probabilities[has_prefix] @ rewards[has_prefix] / probabilities[has_prefix].sum()
            )
            assert actual[length - 1] == pytest.approx(expected.item(), abs=0.02)


def test_batched_discriminator_scores_equal_unbatched(discriminator):
    sources, targets = [[3, 4, 5, 3, 4], [5]], [[3], [4, 4, 3, 3, 4, 3], [3, 4]]
    rows = [1, 0, 1]
    batched = discriminator.predict_probability(
        pad_batch(sources), pad_batch(targets), torch.tensor(rows)
    )
    unbatched = [
        discriminator.predict_probability(
            pad_batch([sources[row]]), pad_batch([target]), torch.tensor([0])
        )
        for row, target in zip(rows, targets, strict=True)
    ]
    assert torch.allclose(batched, torch.cat(unbatched), atol=1e-5)
