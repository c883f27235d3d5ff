"""Parser training: transfer, fine-tuning, unlabeled text, resuming and input validation."""

import json
import re
from random import Random

import pytest
import torch

import fewglot
from fewglot import UserError
from fewglot.cli.app import run_command
from fewglot.parse.model.decoding import ContextOutput
from fewglot.parse.model.examples import HEAD, encode_sentences
from fewglot.parse.reading import read_treebank
from fewglot.parse.settings import AugmentationSettings, UnlabeledSettings
from fewglot.parse.training.augmentation import TreeAugmenter, reorder_example
from fewglot.parse.training.task import ParserTask
from fewglot.parse.training.unlabeled import LanguageAdversary
from fewglot.storage.directory import ModelDirectory
from fewglot.text.orthography import read_orthographies
from fewglot.verdict import SIGNIFICANCE_LEVEL, CheckCode

OBJECTIVES = ["self-training", "gan", "reversal", "wgan", "multi-task"]


@pytest.fixture(scope="module")
def short_text(lines, write_files):
    """A file of 100 German sentences, or about 900 words."""
    return write_files(de=lines["de"][:100])["de"]


def get_weights(parser):
    return parser.predictor.network.state_dict()


def have_equal_weights(first, second):
    return all(
        map(torch.equal, get_weights(first).values(), get_weights(second).values(), strict=True)
    )


def remove_heads(text, fraction=1.0):
    rng = Random(0)
    return re.sub(
        r"\d+\t[a-z:]+(?=\t_\t\S+\n)",
        lambda match: match[0] if rng.random() > fraction else "_\t_",
        text,
    )


def test_aligned_vectors_enable_zero_shot_transfer(train_parser, alignment_directory, gold_files):
    parser = train_parser(encoder=alignment_directory, steps=400)
    profiles = read_orthographies(ModelDirectory(alignment_directory))
    assert parser.predictor.vocabulary.orthographies == profiles
    assert parser.predictor.encoder.vectors["fr"].vocabulary.orthography == profiles["fr"]
    scores = parser.evaluate(gold_files)["languages"]
    assert scores["en"]["las"] > 90 and scores["fr"]["las"] > 80
    for language, text, code, detail in [
        (None, "a", "unknown_language", "`language`"),
        ("xx", "a", "unknown_language", "'xx'"),
        ("fr", "zzz " * 60, "low_vector_coverage", "100%"),
    ]:
        with pytest.raises(UserError, match=detail) as raised:
            parser.parse(text, language)
        assert raised.value.code == code


def test_gold_tags_are_used_and_required(train_parser, gold_files, caplog):
    parser = train_parser({"network.word_dropout": 0.5}, gold_tags=True, steps=300)
    assert parser.evaluate({"fr": gold_files["fr"]})["las"] > 70
    unknown_tags = gold_files["en"].read_text("utf-8").replace("NOUN", "NEW")
    assert "NEW" in parser.parse(unknown_tags)[0].tags and "this parser knows (NEW)" in caplog.text
    assert parser.evaluate(gold_files["en"])["upos"] is None
    with pytest.raises(UserError, match="100%") as raised:
        parser.parse("The girl sees a book.")
    assert raised.value.code == "missing_tags"


def test_only_graph_decoder_trains_on_partial_trees(train_parser, treebank, gold_files):
    partial_trees = {"en": treebank("en", 100, 700, lambda text: remove_heads(text, 0.7))}
    assert (
        train_parser(treebanks=partial_trees, steps=250).evaluate({"en": gold_files["en"]})["las"]
        > 85
    )
    rootless = {"en": treebank("en", 0, 50, lambda text: text.replace("0\troot", "_\t_"))}
    with pytest.raises(UserError, match=r"network\.decoder=graph") as raised:
        train_parser({"network.decoder": "stack"}, treebanks=rootless)
    assert raised.value.code == "no_complete_trees"


def test_finetuning_on_50_trees_learns_new_language_and_label(
    parser, parser_directory, treebank, gold_files, tmp_path
):
    small_treebank = {
        "fr": treebank("fr", 50, 100, lambda text: text.replace("obl:lmod", "obl:new"))
    }
    settings = {"training.learning_rate": 0.003, "training.precision": "float32"}
    finetuned = fewglot.train_parser(
        small_treebank, tmp_path, start=parser_directory, settings=settings, steps=100
    )
    measures = finetuned.verdict.measures
    assert finetuned.verdict.worked and measures["dev_las"] > measures["start_las"] + 20
    against = finetuned.evaluate({"fr": gold_files["fr"]}, against=parser)["against"]
    assert against["las_gain"] > 20 and against["p_value"] < 0.001
    assert "obl:new" in "".join(map(str, finetuned.stream(gold_files["fr"])))
    assert finetuned.languages == ["en", "fr"]
    with pytest.raises(UserError, match=r"network\.width=48") as raised:
        fewglot.train_parser(
            small_treebank, tmp_path / "b", start=parser_directory, settings={"network.width": 8}
        )
    assert raised.value.code == "architecture_mismatch"


def test_finetuning_verdict_distinguishes_no_change_from_regression(
    train_parser, parser, parser_directory, treebank, caplog
):
    options = {
        "treebanks": {"en": treebank("en", 0, 50)},
        "start": parser_directory,
        "encoder": None,
    }
    verdict = train_parser({"training.learning_rate": 1e-9}, dev=None, **options).verdict
    assert verdict.worked and verdict.measures["p_value"] >= SIGNIFICANCE_LEVEL
    assert not train_parser({"training.learning_rate": 1}, dev=None, **options).verdict.worked
    unimproved = train_parser({"training.learning_rate": 1}, **options)
    assert CheckCode.IMPROVEMENT in unimproved.verdict.failed_codes
    assert have_equal_weights(unimproved, parser)
    assert "holds the model that it started from" in caplog.text


def test_no_dev_split_from_small_treebank_beside_large_one(train_parser, treebank_files, treebank):
    data = train_parser(
        treebanks={"en": treebank_files["train"], "fr": treebank("fr", 0, 25)}, dev=None
    ).metadata.data
    assert (data["en"]["dev"], data["fr"]["trees"]) == (30, 25)


def test_overwrite_removes_old_encoder_files(train_parser, tmp_path):
    train_parser(directory=tmp_path)
    (tmp_path / "encoder" / "added_tokens.json").write_text("{}")
    train_parser(directory=tmp_path, overwrite=True, encoder=tmp_path / "encoder")
    train_parser(directory=tmp_path, overwrite=True)
    assert not (tmp_path / "encoder" / "added_tokens.json").exists()


def test_untrained_parser_fails_dev_score_check(train_parser):
    verdict = train_parser({"training.learning_rate": 1e-9}).verdict
    assert verdict.failed_codes == {CheckCode.DEV_SCORE}


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_unlabeled_text_affects_weights_but_its_trees_do_not(train_parser, treebank, objective):
    settings = {"unlabeled.objective": objective, "unlabeled.start": 0}
    corrupted = treebank("fr", 0, 50, lambda text: text.replace("0\troot", "99\tnonsense"))
    first, second = (
        train_parser(settings, unlabeled={"fr": file})
        for file in (treebank("fr", 0, 50), corrupted)
    )
    assert have_equal_weights(first, second)
    unweighted = train_parser(settings | {"unlabeled.weight": 0}, unlabeled={"fr": corrupted})
    assert not have_equal_weights(first, unweighted)


@pytest.mark.parametrize("level", ["word", "sentence"])
@pytest.mark.parametrize("objective", OBJECTIVES[1:])
@pytest.mark.slow
def test_adversarial_loss_reduces_language_shift_and_multi_task_increases_it(objective, level):
    torch.manual_seed(0)
    settings = UnlabeledSettings(objective=objective, level=level)
    adversary = LanguageAdversary(4, 2, settings, torch.device("cpu"))
    shift, mask = torch.ones(4, requires_grad=True), torch.arange(5).expand(8, 5) < 4
    states = torch.randn(8, 5, 4).masked_fill(~mask[:, :, None], 1e4)  # padding must not count

    def extract_features():
        contexts = [ContextOutput(hidden, mask, hidden) for hidden in (states, states + shift)]
        return [adversary.extract_features(context, [i] * 8) for i, context in enumerate(contexts)]

    for _ in range(600):
        adversary.optimiser.zero_grad()
        adversary.compute_discriminator_loss(*extract_features()).backward()
        adversary.optimiser.step()
        adversary.clip_critic_weights()
    assert shift.grad is None
    adversary.optimiser.zero_grad()
    adversary.compute_parser_loss(*extract_features()).backward()
    assert all(parameter.grad is None for parameter in adversary.parameters())
    assert (shift.grad.sum() > 0) == (objective != "multi-task")
    assert (
        objective != "wgan"
        or max(parameter.abs().max() for parameter in adversary.parameters()) <= 0.01
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"unlabeled.objective": "reversal", "unlabeled.discriminator": "mlp", "unlabeled.steps": 2},
        {"encoder.tuned_layers": 1, "network.decoder": "stack"},
    ],
)
@pytest.mark.parametrize("interrupt_step", [6, 10])
def test_resumed_run_equals_uninterrupted_run(
    train_parser, treebank, short_text, tmp_path, monkeypatch, settings, interrupt_step
):
    """A small treebank has a trial run of 8 steps first. Either run may be the interrupted one."""
    small_treebank = {"en": treebank("en", 0, 40)}
    options = {
        "treebanks": small_treebank,
        "dev": None,
        "steps": 8,
        "unlabeled": {"de": short_text},
    }
    settings = settings | {"training.checkpoint_seconds": 0, "unlabeled.max_words": 300}
    uninterrupted = train_parser(settings, **options)
    iterate_updates, calls = ParserTask.iterate_updates, iter(range(interrupt_step + 3))

    def iterate_until_interrupt(task, fraction):
        if next(calls, None) is None:
            raise SystemExit
        return iterate_updates(task, fraction)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(ParserTask, "iterate_updates", iterate_until_interrupt)
        train_parser(settings, tmp_path, **options)
    assert have_equal_weights(
        train_parser(settings, tmp_path, resume=True, **options), uninterrupted
    )
    with pytest.raises(UserError, match="cannot be resumed"):
        train_parser(settings, tmp_path, resume=True, **options | {"unlabeled": {}})


def test_finetuned_encoder_layers_are_saved(train_parser, parser):
    tuned, frozen = (
        model.predictor.encoder.encode_sentences([["a", "girl"]])[0]
        for model in (train_parser({"encoder.tuned_layers": 1}), parser)
    )
    assert not torch.allclose(tuned, frozen, atol=1e-4) and torch.allclose(tuned, frozen, atol=0.1)


def test_time_budget_truncates_encoding(train_parser, treebank, caplog):
    train_parser(treebanks={"en": treebank("en", 0, 2_000)}, dev=None, minutes=0.001, steps=None)
    assert "There was time to encode" in caplog.text


def test_augmentation_preserves_arcs_and_vectors(parser, gold_files):
    vocabulary, rng = parser.predictor.vocabulary, Random(0)
    augmenter, orders = (
        TreeAugmenter(AugmentationSettings(dropping=0.5, reordering=0.5), vocabulary),
        [],
    )
    for example in encode_sentences(read_treebank(gold_files["en"], "utf-8"), "en", vocabulary):
        numbered = example._replace(vectors=torch.arange(len(example.forms)) + 1)
        augmented = reorder_example(numbered, augmenter.sample_word_order(example, rng))
        original_ids = [0, *augmented.vectors.tolist()]
        assert augmented.is_complete and augmented.forms == [
            example.forms[i - 1] for i in original_ids[1:]
        ]
        for word, head in zip(original_ids[1:], augmented.columns[:, HEAD], strict=True):
            assert example.columns[word - 1, HEAD] == original_ids[head]
        orders.append(
            (original_ids == sorted(original_ids), len(augmented.forms) == len(example.forms))
        )
    assert len(set(orders)) == 4


@pytest.mark.parametrize("recipe", ["ahmad2019-graph", "ahmad2019-stack"])
def test_published_recipes_train_at_full_width(recipe, treebank, bert_directory, tmp_path):
    small_treebank, settings = treebank("en", 0, 10), {"unlabeled.start": 0, "unlabeled.steps": 1}
    dev, unlabeled = treebank("en", 10, 20), {"fr": treebank("fr", 0, 5)}
    options = {"dev": dev, "unlabeled": unlabeled, "encoder": bert_directory}
    parser = fewglot.train_parser(
        {"en": small_treebank}, tmp_path, recipe=recipe, settings=settings, steps=2, **options
    )
    assert parser.predictor.network.width == (64 + 50 if "graph" in recipe else 600)
    assert parser.settings.encoder.layer == 3


def test_invalid_input_is_rejected_before_output_is_written(
    train_parser, treebank, treebank_files, texts, tmp_path
):
    cherokee = treebank("en", 0, 20, lambda text: re.sub(r"(?m)^(\d+\t)\w+", r"\1ᏣᎳᎩ", text))
    for options, code, detail in [
        ({"treebanks": {"en": treebank("en", 0, 5)}}, "too_few_trees", "5 trees"),
        ({"treebanks": {"en": treebank("en", 0, 20, remove_heads)}}, "no_trees", r"en\.conllu: "),
        ({"treebanks": {"en": texts["en"]}}, "invalid_columns", r"en\.txt:1: "),
        (
            {"treebanks": dict.fromkeys("ab", treebank_files["dev"])},
            "duplicate_treebank",
            "a and b",
        ),
        ({"treebanks": {"chr": cherokee}}, "unknown_script", "chr: "),
        ({"unlabeled": {"fr": texts["fr"]}, "gold_tags": True}, "missing_tags", "fr: 100%"),
        (
            {"encoder": treebank_files["dev"].parent},
            "invalid_encoder",
            treebank_files["dev"].parent.name,
        ),
        ({"encoder": "no/such/directory"}, "download_failed", "no/such/directory"),
        ({"settings": {"encoder.layer": 4}}, "invalid_encoder_layer", "3 layers"),
    ]:
        with pytest.raises(UserError, match=detail) as raised:
            train_parser(directory=tmp_path / "model", **options)
        assert raised.value.code == code
        assert not (tmp_path / "model").exists()


def test_train_parse_and_evaluate_commands(
    parser_directory, bert_directory, treebank, gold_files, short_text, tmp_path, capsys
):
    def run_cli(*arguments):
        return run_command([str(argument) for argument in arguments]), capsys.readouterr().out

    files = [
        f"en={treebank('en', 100, 120)}",
        f"en={treebank('en', 120, 140)}",
        f"fr={gold_files['fr']}",
    ]
    options = [
        "--dev",
        gold_files["en"],
        "--unlabeled",
        f"de={short_text}",
        "--encoder",
        bert_directory,
    ]
    exit_code, output = run_cli("train", "parser", *files, *options, "-o", tmp_path, "--steps", 2)
    assert exit_code in (0, 3) and "trees that it had not seen" in output
    assert json.loads((tmp_path / "meta.json").read_text())["data"]["en"]["trees"] == 40
    exit_code, output = run_cli(
        "parse", parser_directory, gold_files["en"], "--confidence", "--keep-heads"
    )
    assert exit_code == 0 and output.count("Confidence=1.00") == output.count("\t_\t_\t")
    extras = ["--by-relation", "--language-test", "--against", tmp_path]
    exit_code, output = run_cli(
        "evaluate", parser_directory, gold_files["en"], f"fr={gold_files['fr']}", *extras
    )
    assert exit_code == 0 and all(
        f"\n{start}\t" in output
        for start in ("las", "fr", "nsubj", "against.p_value", "language_test.accuracy")
    )
    assert (
        json.loads(run_cli("evaluate", parser_directory, gold_files["en"], "--json")[1])["las"] > 95
    )
    assert run_cli("translate", parser_directory, "--from", "en", "--to", "fr")[0] == 2
