from hypothesis import given
from hypothesis import strategies as st

from fewglot.text.subwords import SubwordTokenizer
from fewglot.text.tokenization import normalize_line

SENTENCES = ["tʰa⁵⁵ ọ̀rọ̀ ha'u ﬁn", "हिन्दी می‌خواهم", "我们今天去学校。", 'a "b" <unk> <s>, 12.5']
TOKENIZER = SubwordTokenizer.from_sentences(SENTENCES * 3, 30_000)


@given(st.text(sorted(set("".join(SENTENCES)))).map(normalize_line))
def test_encoding_round_trip_is_lossless(text):
    if TOKENIZER.can_encode(text):
        assert "".join(TOKENIZER.pieces[i] for i in TOKENIZER.encode_text(text)) == text


def test_all_training_characters_are_encodable_at_any_vocabulary_size():
    assert all(map(SubwordTokenizer.from_sentences(SENTENCES, 1).can_encode, SENTENCES))
    assert not TOKENIZER.can_encode("ж")


def test_long_unspaced_line_is_included_in_training():
    assert SubwordTokenizer.from_sentences(["学校" * 50_000 + "们"], 100).can_encode("们学")


def test_json_round_trip_preserves_the_subwords():
    restored = SubwordTokenizer.model_validate_json(TOKENIZER.model_dump_json())
    assert restored.pieces == TOKENIZER.pieces
