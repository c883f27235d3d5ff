import random
import tracemalloc

import pytest

from fewglot import UserError
from fewglot.data import corpus as corpus_module
from fewglot.data.corpus import build_corpus
from fewglot.data.corpus_encoder import MAX_SENTENCE_TOKENS
from fewglot.formats.parallel import read_translation_data
from fewglot.text.tokenization import fold_case


def read_corpora(files):
    return read_translation_data(files, [], "utf-8").corpora


def test_counts_ignore_case_and_words_have_their_canonical_spelling():
    corpus = build_corpus(["Der Hund sieht den Hund.", "Hund und der Mann.", "Sieh!"])
    counts = dict(zip(corpus.vocabulary.words, corpus.vocabulary.counts, strict=True))
    assert (counts["Hund"], counts["der"], counts["sieh"]) == (3, 2, 1)
    first_sentence = [corpus.vocabulary.words[i] for i in next(corpus.iterate_chunks()).tolist()[0]]
    assert first_sentence == ["der", "Hund", "sieht", "den", "Hund", "."]


def test_paragraph_lines_and_sentence_lines_have_equal_digests(texts):
    lines = texts["de"].read_text(encoding="utf-8").splitlines()
    paragraphs = [" ".join(lines[start : start + 40]) for start in range(0, len(lines), 40)]
    assert build_corpus([*paragraphs, ""]).digest == build_corpus(lines).digest


@pytest.mark.slow
def test_corpus_is_independent_of_chunk_size(texts, monkeypatch):
    lines = [*texts["fr"].read_text("utf-8").splitlines(), "« Voir l'arbre (3,5 m) » " * 30]
    corpus = build_corpus(lines)
    monkeypatch.setattr(corpus_module, "_SENTENCES_PER_CHUNK", 7)
    assert build_corpus(lines).digest == corpus.digest
    tokens = [fold_case(token) for line in lines for token in corpus.orthography.tokenize(line)]
    ids = next(corpus.iterate_chunks()).ids
    assert [fold_case(corpus.vocabulary.words[i]) for i in ids] == tokens


@pytest.mark.slow
def test_peak_memory_is_independent_of_corpus_size(monkeypatch):
    monkeypatch.setattr(corpus_module, "_SENTENCES_PER_CHUNK", 500)
    monkeypatch.setattr("fewglot.text.orthography.estimation.SAMPLE_LINE_COUNT", 100)
    peak_bytes = []
    for sentence_count in (3_000, 30_000):
        tracemalloc.start()
        lines = (f"the dog w{i % 50} runs far away" for i in range(sentence_count))
        build_corpus(lines).build_summary()
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peak_bytes[1] < 1.2 * peak_bytes[0]


def test_long_sentence_is_split_without_losing_tokens():
    lengths = next(build_corpus(["word " * 1_000]).iterate_chunks()).lengths
    assert lengths.sum() == 1_000
    assert lengths.max() <= MAX_SENTENCE_TOKENS


@pytest.mark.parametrize(
    ("content", "expected_code"),
    [
        ("", "empty_corpus"),
        ("\n 12 \n", "empty_corpus"),
        ("A dog.\nA cat.\n", "corpus_too_small"),
        ("dog\ncat\n" * 99, "not_running_text"),
    ],
)
@pytest.mark.slow
def test_invalid_corpus_is_rejected(texts, tmp_path, content, expected_code):
    (tmp_path / "small").write_text(content)
    with pytest.raises(UserError, match="small: ") as error:
        read_corpora({"en": texts["en"], "xx": tmp_path / "small"})
    assert error.value.code == expected_code


@pytest.mark.slow
def test_identical_text_for_two_languages_is_rejected(texts, tmp_path):
    (tmp_path / "copy").write_bytes(texts["en"].read_bytes().replace(b"\n", b"\r\n"))
    for second_file in (texts["en"], tmp_path / "copy"):
        with pytest.raises(UserError, match="the same text"):
            read_corpora({"en": texts["en"], "xx": second_file})


def test_single_language_is_rejected(texts):
    with pytest.raises(UserError, match="two or more"):
        read_corpora({"en": texts["en"]})


@pytest.mark.parametrize(
    "words",
    [
        "我们 今天 学校 朋友 喜欢 看见 一个 小狗 他们 公园 吃饭 回家",
        "ฉัน กิน ข้าว บ้าน แมว เดิน โรงเรียน เพื่อน ชอบ น้ำ วันนี้ ไป",
    ],
)
@pytest.mark.slow
def test_unspaced_script_requires_word_segmentation(texts, tmp_path, words):
    rng = random.Random(0)
    segmented = "\n".join(" ".join(rng.sample(words.split(), 4)) + " 。" for _ in range(200))
    files = {"en": texts["en"], "xx": tmp_path / "xx"}
    files["xx"].write_text(segmented.replace(" ", ""), encoding="utf-8")
    with pytest.raises(UserError) as error:
        read_corpora(files)
    assert error.value.code == "unsegmented_text"
    files["xx"].write_text(segmented, encoding="utf-8")
    assert len(read_corpora(files)["xx"].vocabulary) == 13
