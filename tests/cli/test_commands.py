"""The commands end to end: output, exit codes and error messages."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from fewglot.cli.app import run_command
from fewglot.demo import vocabulary
from fewglot.demo.grammar import render_sentence

FEWGLOT_COMMAND = [sys.executable, "-m", "fewglot"]


@pytest.fixture
def run_cli(capsys):
    def capture_command(*arguments):
        return run_command([str(argument) for argument in arguments]), *capsys.readouterr()

    return capture_command


def format_file_arguments(files):
    return [f"{language}={file}" for language, file in files.items()]


@pytest.mark.slow
def test_training_on_pairs_then_fine_tuning(run_cli, lines, write_files, tmp_path):
    pairs = format_file_arguments(write_files(en=lines["en"][50:], fr=lines["fr"][50:]))
    dev = format_file_arguments(write_files(en=lines["en"][:50], fr=lines["fr"][:50]))
    data, base_model = ["--pairs", *pairs, "--dev", *dev], tmp_path / "start"
    exit_code, stdout, _ = run_cli("train", "translator", *data, "-o", base_model, "--steps", 25)
    assert exit_code in (0, 3) and "on 50 dev sentences" in stdout
    options = "--objective", "likelihood", "--steps", 60
    exit_code, stdout, _ = run_cli(
        "finetune", base_model, *data, "-o", tmp_path / "tuned", *options
    )
    assert (
        exit_code == 0 and "paired bootstrap" in stdout and "fine-tuned weights are kept" in stdout
    )


@pytest.mark.parametrize(
    "arguments", ["--help", "train translator --help", "lookup {} key --from en --to fr"]
)
@pytest.mark.slow
def test_help_and_lookup_do_not_import_pytorch(alignment_directory, arguments):
    command = [sys.executable, "-X", "importtime", *FEWGLOT_COMMAND[1:]]
    command += [argument.format(alignment_directory) for argument in arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout
    assert " torch\n" not in result.stderr and " cyclopts\n" in result.stderr


@pytest.mark.slow
def test_align_then_lookup(run_cli, pair, tmp_path):
    exit_code, stdout, _ = run_cli(
        "align", *format_file_arguments(pair), "-o", tmp_path, "--set", "restarts=24"
    )
    assert exit_code == 0 and stdout.startswith("Verdict: worked")
    exit_code, stdout, _ = run_cli(
        "lookup", tmp_path, "key", "boat", "--from", "en", "--to", "fr", "--top", 1
    )
    rows = [line.split("\t") for line in stdout.splitlines()]
    assert [row[:2] for row in rows] == [["key", "clé"], ["boat", "bateau"]]
    assert all(float(row[2]) > 0 for row in rows)
    assert len(run_cli("lookup", tmp_path, "--from", "en", "--to", "fr")[1].splitlines()) > 300


@pytest.mark.slow
def test_check_embed_align_evaluate_and_export(run_cli, pair, tmp_path):
    exit_code, stdout, _ = run_cli("check", *format_file_arguments(pair))
    assert exit_code == 0 and "3,000" in stdout and "Latin 100.0%" in stdout
    vectors = {language: tmp_path / f"{language}.vec" for language in pair}
    for language, file in vectors.items():
        assert run_cli("embed", pair[language], "-o", file, "--set", "dimensions=16")[0] == 0
    forms = (vocabulary.ANIMATE_NOUNS | vocabulary.INANIMATE_NOUNS | vocabulary.VERBS).values()
    word_list = tmp_path / "words.csv"
    word_list.write_text("".join(f"{form['en'][0]},{form['fr'][0]}\n" for form in forms), "utf-8")
    options = "--method", "procrustes", "--seed-words", f"fr={word_list}", "-o", tmp_path / "model"
    assert run_cli("align", *format_file_arguments(vectors), *options)[1].startswith("Verdict")
    scores = json.loads(run_cli("evaluate", tmp_path / "model", word_list, "--json")[1])
    assert 20 < scores["p@1"] < scores["p@10"] and scores["coverage"] > 90
    reverse_scores = run_cli("evaluate", tmp_path / "model", word_list, "--from", "fr")[1]
    assert reverse_scores.startswith("p@1\t")
    stdout = run_cli("export", tmp_path / "model", "-o", tmp_path / "out")[1]
    assert stdout.split() == [str(tmp_path / "out" / file.name) for file in vectors.values()]


def test_check_prints_statistics_and_exits_2_for_an_invalid_corpus(run_cli, tmp_path):
    (tmp_path / "tiny").write_text("A dog runs.")
    exit_code, stdout, stderr = run_cli("check", f"en={tmp_path / 'tiny'}", "--json")
    assert exit_code == 2 and "too little text" in stderr
    assert json.loads(stdout)["languages"]["en"]["figures"]["tokens"] == 4


@pytest.mark.slow
def test_failed_verdict_exits_3(run_cli, pair, alignment_directory, tmp_path):
    options = "-o", tmp_path, "--steps", 1, "--alignment", alignment_directory
    exit_code, stdout, _ = run_cli("train", "translator", *format_file_arguments(pair), *options)
    assert exit_code == 3 and stdout.startswith("Verdict: did not work")


def test_translate_writes_utf8_and_lf_under_any_locale(translator_directory):
    result = subprocess.run(
        [*FEWGLOT_COMMAND, "translate", translator_directory, "--from", "en", "--to", "fr"],
        input="\ufeffThe girl buys a key.\r\n\r\nZoë".encode(),
        capture_output=True,
        env=os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "0"},
    )
    assert result.stdout.decode() == "La fille achète une clé.\n\nZoë\n"
    (warning,) = result.stderr.decode().splitlines()
    assert warning.endswith("line 3 (Zoë).")


def test_translate_reads_a_compressed_file_in_a_named_encoding(
    run_cli, translator_directory, tmp_path
):
    file = tmp_path / "in.gz"
    file.write_bytes(gzip.compress("La fille achète une clé.".encode("cp1252")))
    options = "--from", "fr", "--to", "en", "--encoding", "cp1252"
    assert run_cli("translate", translator_directory, file, *options)[:2] == (
        0,
        "The girl buys a key.\n",
    )


def test_evaluate_reports_cased_bleu_moses_bleu_and_chrf(
    run_cli, translator, translator_directory, unseen_clauses, tmp_path
):
    files = {"en": tmp_path / "en", "fr": tmp_path / "fr"}
    english = "\n".join(render_sentence(clause, "en") for clause in unseen_clauses[:20])
    files["en"].write_text(english)
    files["fr"].write_text(translator.translate(english, "en", "fr").lower(), encoding="utf-8")
    scores = json.loads(
        run_cli(
            "evaluate", translator_directory, *format_file_arguments(files), "--json", "--moses"
        )[1]
    )
    assert scores["moses_bleu"] == 100 > scores["bleu"] > 70
    assert 70 < scores["chrf"] < 100 and "case:mixed" in scores["bleu_signature"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train translator {en} {fr} -o {new}", "LANG=FILE"),
        ("train translator en={en} en={fr} -o {new}", "given twice"),
        ("train translator en={en} fr={new}.txt -o {new}", "no such file"),
        ("train translator en={en} fr={fr} -o {new} --minutes 0", "--minutes"),
        ("train translator en={en} fr={fr} -o {new} --steps many", "--steps"),
        ("train translator en={en} fr={fr} -o {new} --seed -1", "--seed"),
        ("train translator en={en} fr={fr} -o {new} --set width", "key=value"),
        ("train translator en={en} it={fr} -o {new} --alignment {alignment}", "no language 'it'"),
        ("align en={en} fr={fr}", "--output"),
        ("align en={en} fr={fr} -o {alignment}", "not empty. Give another directory with -o"),
        ("translate {alignment} {en} --from en --to fr", "fewglot train translator"),
        ("translate {new} {en} --from en --to fr", "no such directory"),
        ("align en={en} fr={fr} -o {new} --method procrustes", "--seed-words fr=FILE"),
        ("align en={en} fr={fr} -o {new} --seed-words it={en}", "--seed-words it"),
        ("align en={en} fr={fr} -o {new} --seed-words fr={en}", "no row holds"),
        ("align en={en} fr={vectors} -o {new} --method cooccurrence", "needs raw text"),
        ("train translator en={en} fr={vectors} -o {new}", "word vectors"),
        ("embed {en} -o {fr}", "exists"),
        ("evaluate {alignment} {en}", "--from and --to"),
        ("evaluate {alignment} en={en} fr={fr}", "one word list"),
        ("evaluate {translator} en={en}", "a source and its reference"),
        ("export {translator} -o {new} --vectors en=x", "fewglot align"),
        ("finetune {translator} -o {new}", "--pairs"),
        ("finetune {translator} -o {new} --pairs en={en} fr={fr} --objective gan", "mrt"),
        ("train translator -o {new} --pairs en={en} fr={fr} --dev en={en}", "--dev"),
        ("check en={en} --encoding klingon", "--encoding klingon: "),
        ("align en={en} fr={fr} -o {new} --resume --overwrite", "--resume and --overwrite"),
        ("lookup {alignment} key --from en --to en", "--from and --to are both"),
        ("check", "one or more files"),
        ("transl8", "transl8"),
    ],
)
@pytest.mark.slow
def test_user_error_prints_one_message_and_exits_2(
    run_cli, pair, alignment_directory, tmp_path, arguments, message
):
    paths = {**pair, "alignment": alignment_directory, "new": tmp_path / "new"}
    paths["translator"] = Path(__file__).parents[1] / "fixtures" / "format-1" / "translator"
    paths["vectors"] = tmp_path / "vectors"
    paths["vectors"].write_text("dog 1 2\ncat 2 1\n")
    exit_code, stdout, stderr = run_cli(
        *(argument.format(**paths) for argument in arguments.split())
    )
    assert (exit_code, stdout) == (2, "")
    assert stderr.startswith("Error: ") and message in stderr
    assert not paths["new"].exists()
