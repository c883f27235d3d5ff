"""Detection of the delimiter, header and columns of word lists."""

import pytest

from fewglot import UserError
from fewglot.data.vocabulary import Vocabulary
from fewglot.formats.word_lists import LanguageColumn, read_word_list


def build_column(language, words):
    return LanguageColumn(language, Vocabulary(words.split(), [1] * len(words.split())))


ENGLISH = build_column("en", "dog house key English word ice cream 1 2 3 n")
FRENCH = build_column("fr", "chien chienne maison clé French mot glace cream 1 2 3 n")
PAIRS = [("dog", "chien"), ("dog", "chienne"), ("house", "maison"), ("key", "clé")]


@pytest.fixture
def read_pairs(tmp_path):
    def write_and_read(content):
        (tmp_path / "list").write_bytes(content.encode())
        return read_word_list(tmp_path / "list", ENGLISH, FRENCH)

    return write_and_read


def format_rows(template):
    return "".join(template.format(*pair, number) + "\n" for number, pair in enumerate(PAIRS, 1))


@pytest.mark.parametrize(
    "content",
    [
        format_rows("{} {}"),
        format_rows("{}\t{}"),
        format_rows("{},{}"),
        format_rows("{} ; {}. "),
        format_rows('"{}", "{}"'),
        format_rows("{}   {} 0.93"),
        format_rows("{},{},,") + ",,,\n\n",
        format_rows("{1}\t{0}"),
        format_rows("{2},{0},n,{1},seen in text {2}"),
        format_rows("{} (n.)\t{} [f]"),
        format_rows("{}\t{}").upper().replace("É", "E\u0301"),
        "\ufeff" + format_rows("{},{}").replace("\n", "\r\n").strip(),
        "English,French\n" + format_rows("{},{}"),
        "Field list, 2020\nEnglish,French\n" + format_rows("“{}”,“{}”"),
        "en fr\n" + format_rows("{} {}"),
        "My word list\n\nheadword;translation\n" + format_rows("{};{}"),
        "Field notes 2026,\nsource_word,target_word\n" + format_rows("{},{}") * 2,
        "dog chien\ndog\tchienne\nhouse\u00a0maison\nkey clé\n",
        "dog\tchien, chienne\nhouse\tmaison\nkey\tclé\n",
        'dog,"chien; chienne"\nhouse,maison\nkey,clé\n',
        "dog chien, chienne\nhouse maison\nkey clé\n",
        "dog,chien,chienne\nhouse,maison\nkey,clé\n",
    ],
)
def test_layout_variants_parse_identically(read_pairs, content):
    assert read_pairs(content) == PAIRS


def test_first_pair_is_not_detected_as_a_header(read_pairs):
    assert read_pairs("word,mot\n" + format_rows("{},{}"))[0] == ("word", "mot")
    assert read_pairs("zebra,zèbre\n" + format_rows("{},{}"))[0] == ("zebra", "zèbre")


def test_short_list_with_many_translations_is_read_completely(read_pairs):
    expected = [("dog", word) for word in ("chien", "chienne", "mot")]
    assert read_pairs("dog,chien\ndog,chienne\ndog,mot\n") == expected
    assert (
        read_pairs("dog,chien;chienne;mot\n") == read_pairs("dog;chien,chienne,mot\n") == expected
    )


def test_phrase_is_kept_intact_or_logged_as_skipped(read_pairs, caplog):
    assert read_pairs(format_rows("{}\t{}") + "ice cream\tglace\n")[-1] == ("ice cream", "glace")
    assert read_pairs(format_rows("{} {}") + "ice cream glace\nlonely\n") == PAIRS
    assert (
        "skipped 2 rows where no word and translation can be told apart, first on line 5"
        in caplog.text
    )


@pytest.mark.parametrize("content", ["", "dog\nhouse\n", "perro,Hund\n", "The dog has a key.\n"])
def test_a_file_without_a_known_pair_is_rejected(read_pairs, content):
    with pytest.raises(UserError, match=r"of en .* of fr") as raised:
        read_pairs(content)
    assert raised.value.code == "no_word_pairs"
