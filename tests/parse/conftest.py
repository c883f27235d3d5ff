"""Treebanks of the demo grammar, a tiny encoder, and parsers trained on them."""

import pytest
import torch

import fewglot


@pytest.fixture(scope="session")
def treebank_files(treebank):
    return {"train": treebank("en", 100, 700), "dev": treebank("en", 50, 100)}


@pytest.fixture(scope="session")
def gold_files(treebank):
    return {language: treebank(language, 0, 50) for language in ("en", "fr")}


@pytest.fixture(scope="session")
def bert_directory(treebank_files, tmp_path_factory):
    """A random BERT with 40 positions and a vocabulary of English words and Latin letters."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = {line.split("\t")[1] for line in treebank_files["train"].open() if line[0].isdigit()}
    letters = [chr(code) for code in [*range(33, 127), *range(0xE0, 0xFD)]]
    subwords = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *letters,
        *(f"##{letter}" for letter in letters),
    ]
    vocabulary = {subword: i for i, subword in enumerate(dict.fromkeys(subwords + sorted(words)))}
    directory = tmp_path_factory.mktemp("bert")
    BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(directory)
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 32, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=3, max_position_embeddings=40, **sizes
    )
    BertModel(config).save_pretrained(directory)
    return directory


SMALL_SETTINGS = {
    "network.width": 48,
    "network.heads": 2,
    "network.head_width": 16,
    "network.hidden": 48,
}
SMALL_SETTINGS |= {"network.arc_size": 31, "network.label_size": 15, "network.layers": 2}
SMALL_SETTINGS |= {
    "network.input_dropout": 0.05,
    "network.word_dropout": 0.02,
    "network.offset_noise": 0.1,
}
SMALL_SETTINGS |= {"schedule.batch_words": 200, "training.precision": "float32"}
SMALL_SETTINGS |= {"training.learning_rate": 0.006, "training.validations": 2}


@pytest.fixture(scope="session")
def train_parser(treebank_files, bert_directory, tmp_path_factory):
    """A function that trains a small parser, by default for 4 steps."""

    def run_training(settings=None, directory=None, treebanks=None, **options):
        options = {"dev": treebank_files["dev"], "encoder": bert_directory, "steps": 4, **options}
        directory = directory or tmp_path_factory.mktemp("parser")
        treebanks = treebanks or {"en": treebank_files["train"]}
        settings = SMALL_SETTINGS | (settings or {})
        return fewglot.train_parser(
            treebanks, directory, settings=settings, device="cpu", **options
        )

    return run_training


@pytest.fixture(scope="session")
def parser_directory(train_parser, tmp_path_factory):
    directory = tmp_path_factory.mktemp("graph")
    train_parser(directory=directory, steps=350)
    return directory


@pytest.fixture(scope="session")
def parser(parser_directory):
    return fewglot.load(parser_directory, device="cpu")


@pytest.fixture(scope="session")
def stack_parser(train_parser):
    settings = {"network.context": "lstm", "network.decoder": "stack", "network.layers": 1}
    return train_parser(settings | {"variation.reordering": 0}, steps=250)


@pytest.fixture(params=["parser", "stack_parser"])
def any_parser(request):
    return request.getfixturevalue(request.param)
