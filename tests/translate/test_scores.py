import pytest
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.significance import PairedTest

from fewglot.translate.scores import (
    compute_bleu_statistics,
    compute_moses_bleu,
    compute_translation_scores,
    run_paired_bootstrap,
)


@pytest.mark.parametrize(
    ("reference", "expected_tokenizer"),
    [
        ("男孩在花园里看见一本红色的书。", "zh"),
        ("男孩用 Linux 写了一本很长的书。", "zh"),
        ("男の子は庭で赤い本を見ています。", "char"),
        ("เด็กชายเห็นหนังสือสีแดงในสวน", "char"),
        ("소년이 정원에서 빨간 책 한 권을 본다", "13a"),
        ("The boy reads the sign 出口 in the garden", "13a"),
    ],
)
def test_bleu_tokenizer_follows_the_script(reference, expected_tokenizer):
    outputs = [reference[:-2]]
    expected = BLEU(tokenize=expected_tokenizer).corpus_score(outputs, [[reference]]).score
    scores = compute_translation_scores(outputs, [reference])
    assert f"tok:{expected_tokenizer}|" in scores["bleu_signature"]
    assert scores["bleu"] == round(expected, 2) > 50
    assert compute_moses_bleu(outputs, [reference], "xx") > 50


@pytest.mark.parametrize(("tokenizer", "alphabet_start"), [("13a", 0), ("zh", 0x4E00)])
def test_paired_bootstrap_equals_sacrebleu(lines, tokenizer, alphabet_start):
    references = [
        "".join(chr(alphabet_start + ord(letter)) for letter in line) for line in lines["en"][:40]
    ]
    first, second = (
        [line[:-8] if row % period == 0 else line for row, line in enumerate(references)]
        for period in (3, 4)
    )
    metrics = {"BLEU": BLEU(tokenize=tokenizer, references=[references])}
    _, results = PairedTest([("first", first), ("second", second)], metrics, None, "bs")()
    statistics = [compute_bleu_statistics(outputs, references) for outputs in (first, second)]
    assert run_paired_bootstrap(*statistics) == pytest.approx(results["BLEU"][1].p_value, abs=0.002)
    assert run_paired_bootstrap(statistics[0], statistics[0]) == 1
