import pytest
import torch
from torch.nn import functional

from fewglot.data.batches import pad_sequences
from fewglot.data.ragged import RaggedIds
from fewglot.text.special_tokens import BOS, EOS
from fewglot.translate.engines.pytorch import generate_translations
from fewglot.translate.model.network import TranslationBatch, TranslationNetwork
from fewglot.translate.settings import TranslatorNetworkSettings

SOURCES = [[41, 42, 43, 44, 45], [46], [47, 3, 48], []]
TARGETS = [[42, 43], [44, 45, 46, 47], [41], [49]]
VARIANTS = {
    "transformer": {},
    "separate transformers": {"decoders": "separate", "frozen_vectors": True},
    "gru": {"architecture": "gru"},
    "rnnsearch": {"architecture": "rnnsearch", "embedding": 12, "decoder_layers": 1},
    "sen2019": {
        "architecture": "gru",
        "decoders": "separate",
        "frozen_vectors": True,
        "embedding": 12,
    },
}


def build_network(variant):
    torch.manual_seed(0)
    settings = TranslatorNetworkSettings(
        width=32, heads=2, hidden=32, dropout=0.2, **VARIANTS[variant]
    )
    return TranslationNetwork(settings, [50, 55])


@pytest.fixture(params=VARIANTS)
def network(request):
    return build_network(request.param)


def build_batch(sources, targets, languages=None):
    sources, targets = (
        torch.tensor(pad_sequences(RaggedIds.from_lists(side), EOS)) for side in (sources, targets)
    )
    return TranslationBatch(sources, languages or [(0, len(sources))], targets, 1)


def test_mixed_language_batch_loss_is_the_sum_of_its_parts(network):
    network.eval()
    parts = build_batch(SOURCES[:1], TARGETS[:1], [(1, 1)]), build_batch(SOURCES[1:], TARGETS[1:])
    mixed_loss = network.compute_loss(build_batch(SOURCES, TARGETS, [(1, 1), (0, 3)]), 0).item()
    assert mixed_loss == pytest.approx(
        sum(network.compute_loss(part, 0).item() for part in parts), rel=1e-5
    )


def test_frozen_vectors_and_unused_decoders_get_no_gradient():
    network = build_network("sen2019")
    network.compute_loss(build_batch(SOURCES, TARGETS), 0).backward()
    names_with_gradient = {
        name for name, weights in network.named_parameters() if weights.grad is not None
    }
    parts = {
        ".".join(name.split(".")[: 2 if "decoder" in name else 3]) for name in names_with_gradient
    }
    assert {part for part in parts if not part.startswith("encoder")} == {
        "decoder.1",
        "table.0.symbols",
        *(f"table.1.{name}" for name in ("words", "tag", "softmax", "bias")),
    }


def test_padding_does_not_change_the_loss(network):
    network.eval()
    unbatched_loss = sum(
        network.compute_loss(build_batch([source], [target]), 0.1)
        for source, target in zip(SOURCES, TARGETS, strict=True)
    )
    assert network.compute_loss(build_batch(SOURCES, TARGETS), 0.1).item() == pytest.approx(
        unbatched_loss.item(), rel=1e-5
    )


def test_incremental_decoding_equals_the_full_pass_after_row_selection(network):
    batch = build_batch(SOURCES, [[42, 43, 44], [45, 46, 47], [48, 49, 50], [51, 52, 53]])
    inputs = functional.pad(batch.targets[:, :-1], (1, 0), value=BOS)
    with network.use_inference_mode():
        embedding = network.embeddings[1]
        state = network._build_decoder_state(batch.sources, batch.source_languages, 1)
        expected_logits = functional.linear(
            state.decode_steps(embedding.embed_target(inputs)),
            embedding.output_weights,
            embedding.bias,
        )
        search_state, rows = network.start_decoding(batch.sources, 0, 1), torch.arange(4)
        selections = [[2, 2], [0, 0], [3, 3]], [[5, 4], [2, 3]], [3, 1, 0], [0]
        for position, selected_rows in enumerate(selections):
            logits = search_state.decode_step(inputs[rows, position])
            assert torch.allclose(
                logits[:, EOS + 1 :], expected_logits[rows, position, EOS + 1 :], atol=1e-4
            )
            search_state.select_rows(torch.tensor(selected_rows))
            rows = rows[torch.tensor(selected_rows).flatten()]


@pytest.mark.parametrize("beam_size", [1, 3])
def test_no_translation_is_empty(network, beam_size):
    network.embeddings[1].bias.data[EOS] = 100
    outputs = generate_translations(network, RaggedIds.from_lists(SOURCES), 0, 1, beam_size)
    assert outputs.lengths.tolist() == [1] * 4


@pytest.mark.parametrize("beam_size", [1, 3])
def test_batched_generation_equals_unbatched_and_restores_training_mode(network, beam_size):
    batched_outputs = generate_translations(
        network, RaggedIds.from_lists(SOURCES), 0, 1, beam_size
    ).tolist()
    assert batched_outputs == [
        generate_translations(network, RaggedIds.from_lists([source]), 0, 1, beam_size).tolist()[0]
        for source in SOURCES
    ]
    assert network.training
