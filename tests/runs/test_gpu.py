"""The GPU path. PyTorch's meta device has no values, so any host synchronisation fails there."""

import numpy as np
import pytest
import torch

import fewglot
from fewglot import search
from fewglot.parse.model.examples import AnnotationCounts, ParserBatch, encode_sentences
from fewglot.storage.directory import METRICS_FILE
from fewglot.translate.model.network import TranslationNetwork
from fewglot.translate.pairs import EncodedPairs
from fewglot.translate.settings import TranslatorNetworkSettings

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
BATCH = EncodedPairs.from_lists([([40], [41, 42]), ([43, 44, 45], [46])]).to_batch((0, 1))


@pytest.fixture(params=["transformer", "gru", "rnnsearch"])
def meta_network(request):
    sizes = {"width": 16, "heads": 2, "decoder_layers": 1, "encoder_layers": 1, "dropout": 0.1}
    return TranslationNetwork(
        TranslatorNetworkSettings(architecture=request.param, **sizes), [50, 50]
    ).to("meta")


def test_translator_gradient_needs_no_synchronisation(meta_network):
    meta_network.compute_loss(BATCH, 0.1).backward()
    assert meta_network.embeddings[1].words.grad.is_meta


@pytest.mark.parametrize(
    "run_search", [search.sample_sequences, lambda *arguments: search.beam_search(*arguments, 3)[0]]
)
@pytest.mark.slow
def test_search_needs_no_synchronisation_between_finish_checks(meta_network, run_search):
    class MaxLengths(torch.Tensor):
        def max(self, *arguments, **keywords):
            """Allow the single synchronisation before the first step."""
            return super().max(*arguments, **keywords) if arguments or keywords else 6

    with meta_network.use_inference_mode():
        max_lengths = torch.tensor([6, 6], device="meta").as_subclass(MaxLengths)
        assert run_search(meta_network.start_decoding(BATCH.sources, 0, 1), max_lengths).shape == (
            2,
            6,
        )


def test_parser_gradient_needs_no_synchronisation(build_job, tmp_path):
    parser = fewglot.train_parser(**build_job("parser", tmp_path, steps=1)[1])
    predictor, sentences = parser.predictor, parser.parse("The girl buys a car.", "en")
    examples = predictor.encode_examples(encode_sentences(sentences, "en", predictor.vocabulary))
    batch = ParserBatch.from_examples(examples, torch.device("meta"))
    network = predictor.network.to("meta").train().requires_grad_()
    network.compute_loss(network.encode_batch(batch), batch, AnnotationCounts(5, 5, 5)).backward()
    assert network.root.grad.is_meta


@needs_gpu
def test_every_job_trains_on_a_gpu_in_its_best_precision_and_opens_on_a_cpu(
    jobs, build_job, tmp_path
):
    for name, (function, _) in jobs.items():
        precision = {} if function == "align" else {"precision": "auto"}
        getattr(fewglot, function)(**build_job(name, tmp_path / name, precision, device="cuda")[1])
        assert '"skipped": 0' in (tmp_path / name / METRICS_FILE).read_text()
        assert fewglot.load(tmp_path / name, device="cpu").verdict


@needs_gpu
def test_gpu_translations_match_those_of_the_cpu(translator_directory, lines):
    on_gpu, on_cpu = (
        fewglot.load(translator_directory, device=device).translate(lines["en"][:100], "en", "fr")
        for device in ("cuda", "cpu")
    )
    assert np.mean(np.array(on_gpu) == np.array(on_cpu)) > 0.9
