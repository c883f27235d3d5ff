import unicodedata

import pytest

import fewglot


@pytest.fixture(scope="module")
def alignment(alignment_directory):
    return fewglot.load(alignment_directory)


def test_entries_are_sorted_by_score_and_keep_their_case(alignment):
    entries = alignment.lookup(["house", "Door"], "en", "de", top=3)
    assert [entry.source for entry in entries] == ["house"] * 3 + ["Door"] * 3
    assert (entries[0].target, entries[3].target) == ("Haus", "Tür")
    assert entries[0].score >= entries[1].score >= entries[2].score


def test_lookup_accepts_decomposed_accents(alignment):
    query = unicodedata.normalize("NFD", "clé")
    assert alignment.lookup(query, "fr", "en", top=1)[0].target == "key"


def test_full_dictionary_matches_single_lookups_and_excludes_punctuation(alignment):
    entries = alignment.lookup(None, "en", "fr", top=1_000)
    assert all(entry.source.isalpha() and entry.target.isalpha() for entry in entries)
    boat_targets = [entry.target for entry in entries if entry.source == "boat"]
    assert boat_targets[:5] == [entry.target for entry in alignment.lookup("boat", "en", "fr")]


def test_unknown_word_has_no_entry_and_is_logged(alignment, caplog):
    assert alignment.lookup("zebra", "en", "fr") == []
    assert "zebra" in caplog.text


def test_unknown_language_is_rejected(alignment):
    with pytest.raises(fewglot.UserError, match=r"no language 'it'. It has: en, fr, de"):
        alignment.lookup("house", "en", "it")


def test_top_below_one_is_rejected_by_its_parameter_name(alignment):
    with pytest.raises(fewglot.UserError, match="top=0") as error:
        alignment.lookup("house", "en", "fr", top=0)
    assert error.value.parameter == "top"
