"""Runs SuPar in its own environment: `train` a parser briefly, or `parse` a file."""

import sys
import time

import torch
from supar import BiaffineDependencyParser
from supar.utils import Dataset

OPTIONS = {"verbose": False, "tree": True, "proj": False}


def train_parser(path: str, trees: str, encoder: str, steps: str) -> None:
    """Train at SuPar's default sizes. Its BiLSTM reads tags, which is its fastest input."""
    encoder_options = (
        {"encoder": "bert", "bert": encoder} if encoder != "lstm" else {"encoder": "lstm"}
    )
    parser = BiaffineDependencyParser.build(
        path, build=True, train=trees, embed=None, feat=["tag"], **encoder_options
    )
    data = Dataset(parser.transform, trees)
    data.build(400, 8, shuffle=True)
    # SuPar's own loop would fine-tune the encoder. Brief training avoids most MST repairs.
    for name, weights in parser.model.named_parameters():
        weights.requires_grad_(".bert." not in name)
    optimiser = torch.optim.Adam(parser.model.parameters(), 2e-3, (0.9, 0.9))
    batches = (batch for _ in range(int(steps)) for batch in data.loader)
    for _, (words, _, *tags, arcs, labels) in zip(range(int(steps)), batches, strict=False):
        mask = words.ne(parser.args.pad_index)
        mask = mask.any(-1) if mask.dim() == 3 else mask
        mask[:, 0] = False
        optimiser.zero_grad()
        parser.model.loss(*parser.model(words, tags), arcs, labels, mask).backward()
        optimiser.step()
    parser.save(path)


def parse_file(path: str, file: str, output: str) -> None:
    parser = BiaffineDependencyParser.load(path)
    start = time.perf_counter()
    parser.predict(file, output, **OPTIONS)
    print(time.perf_counter() - start)


{"train": train_parser, "parse": parse_file}[sys.argv[1]](*sys.argv[2:])
