"""Tokenization, weight formats and precision of pretrained encoders."""

import json
import shutil

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

import fewglot
from fewglot import UserError
from fewglot.storage.directory import VOCABULARIES_FILE

WORDS = ["the", "girl", "buys", "a", "car"]


@pytest.fixture(scope="module", params=["modernbert", "roberta"])
def byte_level_encoder(request, lines, tmp_path_factory):
    """ModernBERT's tokenizer class ignores `add_prefix_space`, and RoBERTa's applies it."""
    directory = tmp_path_factory.mktemp(request.param)
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    special_tokens = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>"}
    trainer = trainers.BpeTrainer(
        special_tokens=[*special_tokens.values(), "<unk>", "<mask>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(lines["en"], trainer)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, **special_tokens
    ).save_pretrained(directory)
    if request.param == "roberta":
        (directory / "tokenizer_config.json").write_text('{"tokenizer_class": "RobertaTokenizer"}')
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    token_ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    token_ids |= {"cls_token_id": 0, "sep_token_id": 2}
    config = transformers.AutoConfig.for_model(
        request.param,
        vocab_size=backend.get_vocab_size(),
        num_hidden_layers=3,
        **sizes,
        **token_ids,
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    return directory


def get_token_ids(parser):
    (words,) = parser.predictor.encoder._split_into_subwords([WORDS])
    return [token_id for token_ids in words for token_id in token_ids]


def test_words_are_tokenized_as_in_running_text_except_in_old_parsers(
    byte_level_encoder, train_parser, tmp_path
):
    tokenizer = Tokenizer.from_file(str(byte_level_encoder / "tokenizer.json"))
    spaced_ids = tokenizer.encode(" " + " ".join(WORDS), add_special_tokens=False).ids
    unspaced_ids = tokenizer.encode(WORDS, is_pretokenized=True, add_special_tokens=False).ids
    assert spaced_ids != unspaced_ids
    options = {"directory": tmp_path / "old", "encoder": byte_level_encoder}
    assert get_token_ids(train_parser(steps=1, **options)) == spaced_ids

    vocabulary = json.loads((tmp_path / "old" / VOCABULARIES_FILE).read_text())
    del vocabulary["encoder"]["ensure_prefix_space"]  # as 0.4.0 saved it
    (tmp_path / "old" / VOCABULARIES_FILE).write_text(json.dumps(vocabulary))
    expected = spaced_ids if "roberta" in byte_level_encoder.name else unspaced_ids
    assert get_token_ids(fewglot.load(tmp_path / "old", device="cpu")) == expected
    assert get_token_ids(train_parser(steps=2, resume=True, **options)) == expected
    assert get_token_ids(train_parser(steps=1, start=tmp_path / "old", encoder=None)) == expected


def test_pickled_weights_are_rejected_with_a_working_conversion(
    bert_directory, train_parser, tmp_path, monkeypatch
):
    directory = shutil.copytree(bert_directory, tmp_path / "encoder")
    weights = transformers.AutoModel.from_pretrained(bert_directory).state_dict()
    torch.save(weights, directory / "pytorch_model.bin")
    (directory / "model.safetensors").unlink()
    with pytest.raises(UserError, match=r"pytorch_model\.bin") as raised:
        train_parser(encoder=directory)
    assert raised.value.code == "pickled_weights"
    monkeypatch.chdir(tmp_path)
    exec(str(raised.value).partition("python -c ")[2].strip('"'), {})
    assert train_parser(encoder="converted", steps=1).encoder_source.origin.name == "converted"


def test_missing_tokenizer_is_reported(bert_directory, train_parser, tmp_path):
    ignore = shutil.ignore_patterns("token*", "vocab*")
    with pytest.raises(UserError, match="tokenizer files are missing"):
        train_parser(encoder=shutil.copytree(bert_directory, tmp_path / "encoder", ignore=ignore))


@pytest.mark.parametrize(
    ("context", "decoder"), [("lstm", "graph"), ("attention", "stack"), ("lstm", "stack")]
)
def test_recurrent_parser_trains_in_bfloat16(train_parser, context, decoder):
    settings = {"network.context": context, "network.decoder": decoder, "training.validations": 1}
    parser = train_parser(settings | {"training.precision": "bfloat16"}, steps=2)
    assert all(torch.isfinite(weight).all() for weight in parser.predictor.network.parameters())
    assert parser.parse([WORDS])[0].heads.count(0) == 1
