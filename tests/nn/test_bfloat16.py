"""Recurrent translators train in bfloat16, also on a CPU without instructions for it."""

import pytest
import torch

import fewglot


@pytest.mark.parametrize("architecture", ["gru", "rnnsearch"])
@pytest.mark.slow
def test_recurrent_translator_trains_in_bfloat16(
    architecture, lines, write_files, tiny_settings, tmp_path
):
    settings = tiny_settings | {
        "network.architecture": architecture,
        "training.precision": "bfloat16",
    }
    pairs = [write_files(en=lines["en"][:60], fr=lines["fr"][:60])]
    model = fewglot.train_translator(
        {}, tmp_path, pairs=pairs, settings=settings, steps=2, device="cpu"
    )
    network = model.shared_network.build_network()
    assert all(torch.isfinite(weight).all() for weight in network.parameters())
