from itertools import chain

from hypothesis import given, settings
from hypothesis import strategies as st

from fewglot.text.orthography import OrthographyProfile, describe_profile, estimate_profile
from fewglot.text.orthography.characters import IGNORABLE
from fewglot.text.orthography.spacing import find_spaces
from fewglot.text.tokenization import normalize_line

PERMISSIVE = OrthographyProfile(
    initial_letters="!|/'",
    medial_letters="!|/:+",
    final_letters="+'",
    apostrophe="'",
    apostrophe_words=("a'", "'b"),
    quotes=("''", "«»"),
    sentence_ends="|",
    verse_numbers=True,
    common_words=("a",),
    case_mapping="turkic",
    clitics={"l'": "right", "'s": "left", "a-": "right"},
)
PROFILES = [OrthographyProfile(), OrthographyProfile(version=1), PERMISSIVE]
FRAGMENTS = [*"abBIİ3¹   .,:;!?'’‘ʼ\"»«-+|/@&<>{}%\u0301\xad\u200f\u200b፡።་།中。"]
FRAGMENTS += ["The", "dog", "l'", "'s", "<a b='c d'>", "</a>", "{x}", "%s", "&amp;", "www."]
LINES = st.one_of(st.text(), st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join))
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@SEEDED
@given(LINES)
def test_tokens_and_sentences_give_the_line_back(line):
    for profile in PROFILES:
        text = profile.normalize(line)
        tokens = profile.tokenize(text)
        assert all(tokens)
        assert profile.detokenize(tokens, find_spaces(text, tokens)) == text
        assert profile.detokenize(tokens).replace(" ", "") == text.replace(" ", "")
        assert "".join(profile.split_sentences(text)).replace(" ", "") == text.replace(" ", "")
        assert list(chain(*map(profile.tokenize_chunk, profile.split_chunks(text)))) == tokens
        assert all(text.startswith(token, start) for start, token in profile.find_token_spans(text))
        assert [len(profile.fold_case(token)) for token in tokens] == list(map(len, tokens))


@SEEDED
@given(LINES.map(normalize_line))
def test_segments_hold_every_visible_character_in_order(line):
    for profile in PROFILES:
        forms = "".join(line[start:end] for start, end in chain(*profile.segment_line(line)))
        assert IGNORABLE.sub("", forms).replace(" ", "") == IGNORABLE.sub("", line).replace(" ", "")


@settings(SEEDED, max_examples=25)
@given(st.lists(LINES, max_size=4))
def test_any_corpus_gives_a_profile_that_survives_saving(lines):
    profile = estimate_profile(lines * 6)
    assert OrthographyProfile.model_validate_json(profile.model_dump_json()) == profile
    assert describe_profile(profile)
