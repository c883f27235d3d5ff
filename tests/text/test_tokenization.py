import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewglot.text.orthography import LEGACY_PROFILE
from fewglot.text.orthography.spacing import find_spaces
from fewglot.text.tokenization import is_verbatim, normalize_line, split_by_max_length

NORMALIZED_LINES = st.one_of(st.text(), st.text("aB3 .,!?'\"»-@:/\u0301")).map(normalize_line)


@pytest.mark.parametrize(
    "word",
    [
        "ọ̀rọ̀",
        "tʰa⁵⁵",
        "ha'u",
        "ha’u",
        "हिन्दी",
        "می\u200cخواهم",
        "ma˥˩",
        "ma3",
        "ǃXóõ",
        "t-shirt",
        "צה״ל",
        "ինչո՞ւ",
    ],
)
def test_words_are_single_tokens(word):
    assert LEGACY_PROFILE.split_words(f"({word}), {word} {word}.") == [
        "(",
        word,
        ")",
        ",",
        word,
        word,
        ".",
    ]
    assert not is_verbatim(word)


@pytest.mark.parametrize(
    "token",
    [
        "3.14",
        "-5",
        ".5",
        "6'2\"",
        "/usr/local/bin",
        "https://example.org/Dog_(animal)",
        "1,000",
        "12:30",
        "https://example.org/a?b=1",
        "ann@example.org",
        "#tag",
        "👩‍👩‍👧",
        "🇫🇷",
    ],
)
def test_numbers_addresses_and_emoji_are_single_verbatim_tokens(token):
    assert LEGACY_PROFILE.split_words(f"see {token}.") == ["see", token, "."]
    assert is_verbatim(token)


@given(NORMALIZED_LINES)
@pytest.mark.slow
def test_tokens_and_spaces_reconstruct_the_line(line):
    tokens = LEGACY_PROFILE.split_words(line)
    spaced_tokens = zip(find_spaces(line, tokens), tokens, strict=True)
    assert "".join(" " * has_space + token for has_space, token in spaced_tokens) == line


@given(NORMALIZED_LINES)
def test_sentences_reconstruct_the_line(line):
    assert " ".join(LEGACY_PROFILE.split_sentences(line)) == line


@pytest.mark.parametrize(
    "sentences",
    [
        ["I saw Tom.", "He ran!", "Why?"],
        ["Dr. Lee met Mrs. Brown and J. Smith, e.g. On 3. Mai.", "It cost 3.50 euros."],
        ['He said "Go."', "She left."],
        ["« Pars ! » dit-il.", "Elle part."],
        ["all lower case.", "still split."],
        ["यह घर है।", "वह पेड़ है।"],
    ],
)
def test_paragraphs_split_into_their_sentences(sentences):
    assert (LEGACY_PROFILE.split_sentences(" ".join(sentences))) == sentences


@given(st.lists(st.sampled_from(["word", "word", ","])), st.integers(1, 12))
def test_segments_cover_all_tokens_within_max_length(tokens, max_length):
    segments = [tokens[span] for span in split_by_max_length(tokens, max_length)]
    assert [token for segment in segments for token in segment] == tokens
    assert all(0 < len(segment) <= max_length for segment in segments)


def test_segment_boundary_prefers_punctuation():
    assert next(split_by_max_length(list("abcdef,ghijklmn"), 10)) == slice(0, 7)


def test_sentences_without_spaces_are_split_and_joined_without_them():
    sentences = ["他说「好。」", "我们去学校！", "走吧。"]
    assert (LEGACY_PROFILE.split_sentences("".join(sentences))) == sentences
    assert LEGACY_PROFILE.join_sentences(sentences) == "".join(sentences)
    assert LEGACY_PROFILE.join_sentences(["One.", "我们 去 。", "Two."]) == "One. 我们 去 。 Two."
