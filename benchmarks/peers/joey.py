"""Runs Joey NMT in its own environment. It reads a job as JSON, and prints JSON lines.

Joey NMT's trainer and search are used unchanged. Only its data loader is replaced, by the job's
length-sorted batches. Its ids are fewglot's plus one, as it reserves 0 for unknown words.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from joeynmt.batch import Batch
from joeynmt.config import parse_global_args
from joeynmt.model import build_model
from joeynmt.search import search
from joeynmt.training import TrainManager
from joeynmt.vocabulary import Vocabulary

PAD, BOS, EOS = 1, 2, 3
PARAMETER_NAMES = {
    "source_attention": "src_trg_att",
    "source_norm": "dec_layer_norm",
    "query": "q_layer",
    "key": "k_layer",
    "value": "v_layer",
    "output": "output_layer",
    "expand": "pwff_layer.0",
    "contract": "pwff_layer.3",
    "norm": "layer_norm",
}


def build_config(job: dict, directory: str) -> dict:
    network_settings = job["network"]
    stack = {"hidden_size": network_settings["width"], "dropout": network_settings["dropout"]}
    encoder, decoder = (
        {"num_layers": network_settings[f"{side}_layers"]} for side in ("encoder", "decoder")
    )
    if network_settings["architecture"] == "transformer":
        stack |= {
            "type": "transformer",
            "num_heads": network_settings["heads"],
            "ff_size": network_settings["hidden"],
        }
        stack |= {"layer_norm": "pre"}
    else:
        stack |= {"type": "recurrent", "rnn_type": "gru"}
        encoder |= {"bidirectional": True}
        decoder |= {"attention": "luong", "input_feeding": True, "init_hidden": "last"}
    stack["embeddings"] = {"embedding_dim": network_settings["width"], "scale": True}
    training = {"batch_size": 1, "epochs": 1, "normalization": "tokens", "clip_grad_norm": 1.0}
    training |= {"label_smoothing": 0.1, "learning_rate": job.get("learning_rate", 3e-4)}
    training |= {"scheduling": "warmupinversesquareroot", "learning_rate_warmup": 400}
    training |= {"adam_betas": [0.9, 0.98], "validation_freq": 10**9, "logging_freq": 10**9}
    return {
        "name": "speed",
        "model_dir": directory,
        "use_cuda": False,
        "data": {"special_symbols": {"unk_id": 0, "pad_id": PAD, "bos_id": BOS, "eos_id": EOS}},
        "testing": {},
        "training": training,
        "model": {
            "tied_embeddings": len(job["ids"]) == 1,
            "tied_softmax": True,
            "initializer": "xavier_uniform",
            "embed_initializer": "xavier_uniform",
            "encoder": stack | encoder,
            "decoder": stack | decoder,
        },
    }


@torch.no_grad()
def load_fewglot_weights(model, arrays: dict) -> None:
    """Copy the `arrays` of a fewglot Transformer into `model`, from language 0 to language 1."""
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    for weights in model.parameters():
        weights.zero_()
    for name, weights in tensors.items():
        side, *parts = name.replace("decoder.0", "decoder").split(".")
        if side in ("encoder", "decoder"):
            overrides = {"attention": "src_src_att" if side == "encoder" else "trg_trg_att"}
            if side == "decoder" and parts[2:3] == ["norm"]:
                overrides["norm"] = "x_layer_norm"
            path = [side, *((PARAMETER_NAMES | overrides).get(part, part) for part in parts)]
            model.get_parameter(".".join(path)).copy_(weights)
    model.src_embed.lut.weight[1:] = tensors["table.0.words"]
    model.trg_embed.lut.weight[1:] = tensors["table.1.words"]
    bias = torch.cat([torch.full((EOS,), -1e4), tensors["table.1.bias"][EOS - 1 :]])
    model.decoder.output_layer.bias = torch.nn.Parameter(bias)
    model.encoder.pe.pe = tensors["positions"][None]
    model.decoder.pe.pe = (tensors["positions"] + tensors["table.1.tag"])[None]


def build_batch(sources: list, targets: list | None = None) -> Batch:
    def pad_rows(rows: list, prefix: list) -> torch.Tensor:
        ids = [torch.tensor([*prefix, *(i + 1 for i in row), EOS]) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(ids, batch_first=True, padding_value=PAD)

    source, target = pad_rows(sources, []), pad_rows(targets, [BOS]) if targets else None
    lengths, rows = (source != PAD).sum(1), torch.arange(len(source))
    batch = Batch(source, lengths, None, target, None, rows, torch.device("cpu"), PAD, EOS)
    if targets:
        batch.sort_by_src_length()
    return batch


def translate_batches(model, batches: list, beam: int) -> list:
    model.eval()
    outputs = []
    for sources in batches:
        max_length = max(map(len, sources)) * 8 // 5 + 6
        result = search(model, build_batch(sources), max_length, beam, 1.0, generate_unk=False)
        hypotheses = result[0].tolist()
        outputs.append(
            [[i - 1 for i in row[: [*row, EOS].index(EOS)] if i > EOS] for row in hypotheses]
        )
    model.train()
    return outputs


class StubLoader:
    """A stub of Joey NMT's data set and loader. Iterating over it runs the job's stages."""

    batch_sampler = SimpleNamespace(set_seed=lambda seed: None)

    def __init__(self, batches) -> None:
        self.batches = batches

    def make_iter(self, **_: object) -> StubLoader:
        return self

    def __iter__(self):
        return self.batches


def iterate_batches(model, job: dict):
    """Yield the training batches of each stage, after its translations, and print its seconds."""
    for stage in job["stages"]:
        start, pairs = time.perf_counter(), stage.get("train", [])
        outputs = translate_batches(model, stage.get("translate", []), stage.get("beam", 1))
        if batch_size := stage.get("back_translation_batch_size"):
            synthetic_ids, original_ids = sum(outputs, []), sum(stage["translate"], [])  # noqa: RUF017
            pairs = [
                (original_ids[i : i + batch_size], synthetic_ids[i : i + batch_size])
                for i in range(0, len(original_ids), batch_size)
            ]
        yield from (build_batch(*pair) for pair in pairs)
        print(json.dumps([time.perf_counter() - start, outputs]), flush=True)


def main(job: dict, directory: str) -> None:
    torch.manual_seed(0)
    args = parse_global_args(build_config(job, directory), mode="train")
    symbols = args.data["special_symbols"]
    vocabularies = [Vocabulary([str(n) for n in range(4, ids + 1)], symbols) for ids in job["ids"]]
    model = build_model(args.model, vocabularies[0], vocabularies[-1])
    if "weights" in job:
        load_fewglot_weights(model, np.load(job["weights"]))
    model.loss_function = args.train.loss, args.train.label_smoothing
    trainer = TrainManager(
        0, model, Path(directory), args.device, autocast=args.autocast, train_args=args.train
    )
    trainer._save_checkpoint = lambda *_: None
    trainer.train_and_validate(StubLoader(iterate_batches(model, job)), SimpleNamespace())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(json.loads(Path(sys.argv[1]).read_text()), temporary_directory)
