"""Each writing system, from raw text through `align` to `lookup` in the reloaded model."""

import json

import pytest

import fewglot
from fewglot.data.corpus import build_corpus
from fewglot.errors import UserError

SETTINGS = {"restarts": 2, "dimensions": 8, "context_words": 50}
SYLLABLES = [consonant + vowel for consonant in "ktnsr" for vowel in "aeo"]
STEMS = [first + second for first in SYLLABLES[:8] for second in SYLLABLES[8:]]


def generate_lines(template, words=STEMS):
    """Return 120 distinct lines, with three of `words` in the fields of `template`."""
    count = len(words)
    return [
        template.format(*(words[(i * step + i // count) % count] for step in (1, 3, 5)))
        for i in range(120)
    ]


def transliterate_stems(letters):
    table = str.maketrans("ktnsraeo", letters)
    return [stem.translate(table) for stem in STEMS]


ETHIOPIC, KHMER = transliterate_stems("ከተነሰረአመለ"), transliterate_stems("កតនសរអមល")
HEBREW, TIBETAN = transliterate_stems("כתנסראמל"), transliterate_stems("ཀཏནསརཨམལ")
# By language: the corpus, each query with its expected entry, and tokens that must be absent.
CASES = {
    "colon": (
        generate_lines("Wa {}:ha {} ne è:rhar: {}."),
        {"è:rhar": "è:rhar"},
        ["rhar", "è:rhar:"],
    ),
    "clicks": (
        generate_lines("Khoeb !{} ge !nās |gôaba |{} {} mû!"),
        {"!nās": "!nās", "|gôaba": "|gôaba", "mû": "mû"},
        ["nās", "mû!"],
    ),
    "edge": (
        generate_lines("Kuwar {}q' ri tz'i' {}b' pa {} ja."),
        {"tz'i'": "tz'i'", "tzꞌiꞌ": "tz'i'", "tz’i’": "tz'i'"},
        ["tz'i"],
    ),
    "variants": (
        generate_lines("Ita ha’u {} ha’u {} ha'u haʼu haꞌu {}."),
        dict.fromkeys(["ha'u", "ha’u", "haʼu", "haꞌu"], "ha’u"),
        ["ha'u", "haʼu", "haꞌu"],
    ),
    "tsheg": (generate_lines("ཁོ སློབ་གྲྭ {} {} {} །", TIBETAN), {"སློབ་གྲྭ": "སློབ་གྲྭ"}, ["སློབ", "་"]),
    "wordspace": (generate_lines("ልጁ፡{}፡ቤት፡ሄደ።{}፡ምሳ፡{}።", ETHIOPIC), {"ቤት፡": "ቤት"}, ["፡"]),
    "zero-width": (generate_lines("ឆ្កែ\u200b{}\u200b{}\u200b{}។", KHMER), {"ឆ្កែ": "ឆ្កែ"}, []),
    "soft-hyphen": (
        generate_lines("Im Garten {} und {} im Gar\xadten {}."),
        {"Gar\xadten": "Garten"},
        ["Gar\xadten"],
    ),
    "bidi": (
        generate_lines("הילד\u200f {} ספר.\u200f הילד {} {}.", HEBREW),
        {"הילד\u200e": "הילד", "ספר": "ספר"},
        ["הילד\u200f", "ספר.\u200f"],
    ),
    "verses": (
        [
            f"{number}The {line} ¹³The 2nd 3D tʰa⁵⁵ is the end."
            for number, line in enumerate(generate_lines("{} {} {}."), start=1)
        ],
        {"The": "the", "2nd": "2nd", "3D": "3D", "tʰa⁵⁵": "tʰa⁵⁵"},
        ["12The", "¹³The"],
    ),
    "turkic": (
        generate_lines("Işık {} yanıyor. Bu ışık {}ı güzel. İnsan {} arar. Bu insan iyi."),
        {"Işık": "ışık", "IŞIK": "ışık", "İnsan": "insan"},
        ["işık", "Işık"],
    ),
    "acronym": (
        generate_lines("The WHO {} a man who {} the WHO {} at sea.") + ["ALL AT SEA."] * 3,
        {"WHO": "WHO", "who": "who", "Who": "who", "SEA": "sea"},
        ["SEA"],
    ),
}


@pytest.fixture(scope="module", params=range(0, len(CASES), 2), ids=list(CASES)[::2])
def model(request, tmp_path_factory):
    texts = {name: CASES[name][0] for name in list(CASES)[request.param : request.param + 2]}
    output_directory = tmp_path_factory.mktemp("orthography")
    fewglot.align(texts, output_directory, settings=SETTINGS)
    return fewglot.load(output_directory)


@pytest.mark.slow
def test_lookup_finds_whole_words_in_any_spelling(model):
    for source, target in (model.languages, model.languages[::-1]):
        _, expected_entries, absent_tokens = CASES[source]
        words = model.vectors[source].vocabulary.words
        assert not set(absent_tokens) & set(words)
        for query, expected in expected_entries.items():
            assert expected in words
            assert model.neighbours(query, source)[0].word == expected
            assert model.lookup(query, source, target)


@pytest.mark.parametrize(
    ("lines", "sentences_per_line"),
    [
        (CASES["wordspace"][0], 2),
        (CASES["bidi"][0], 2),
        (generate_lines("Πού είναι ο {} σκύλος; Η γάτα {} {} κοιμάται."), 2),
        (generate_lines("Շունը {} քնում է: Կատուն {} {} ուտում է:"), 2),
        (generate_lines("ልጁ፡{}፡ሄደ፡፡{}፡ምሳ፡{}፡፡", ETHIOPIC), 2),
        (generate_lines("ཁོ {} འགྲོ ། {} {} འགྲོ །", TIBETAN), 2),
        (generate_lines("We met {} Prof. Lind {} {} today."), 1),
    ],
    ids=["wordspace", "bidi", "greek", "armenian", "ethiopic", "tibetan", "abbreviation"],
)
def test_corpus_is_split_at_its_sentence_ends(lines, sentences_per_line):
    assert build_corpus(lines).spool.sentence_count == sentences_per_line * len(lines)


def test_unsegmented_tibetan_is_refused(tmp_path):
    texts = {"bo": generate_lines("ཁོ་སློབ་གྲྭ་{}་{}་{}་འགྲོ།", TIBETAN), "en": CASES["acronym"][0]}
    with pytest.raises(UserError) as error:
        fewglot.align(texts, tmp_path)
    assert error.value.code == "unsegmented_text"


def test_override_is_saved_and_used_by_lookup_suggest_and_evaluate(tmp_path):
    texts = {"moh.x": generate_lines("Wa {} kanà: {} ha’u {}."), "en": CASES["acronym"][0]}
    recipe = tmp_path / "recipe.toml"
    recipe.write_text('[orthography."moh.x"]\nfinal_letters = [":"]\n')
    model = fewglot.align(texts, tmp_path / "model", recipe=recipe, settings=SETTINGS)
    saved = json.loads((tmp_path / "model/orthography.json").read_text("utf-8"))
    assert [profile["final_letters"] for profile in saved.values()] == [":", ""]
    assert "orthography" not in (tmp_path / "model/vocabularies.json").read_text("utf-8")
    assert model.lookup("kanà:", "moh.x", "en")
    assert model.suggest("haꞌ", "moh.x") == ["ha’u"]
    (tmp_path / "gold.tsv").write_text("moh.x\ten\nhaꞌu\tman\nwa\tthe\n", "utf-8")
    assert model.evaluate(tmp_path / "gold.tsv", "moh.x", "en")["coverage"] == 100


@pytest.mark.parametrize(
    ("key", "value", "expected_code"),
    [
        ("orthography.de.letters", ":", "unknown_language"),
        ("orthography.en.leters", ":", "unknown_setting"),
        ("orthography.letters", ":", "unknown_setting"),
        ("orthography.en.letters", "a", "invalid_setting"),
        ("orthography.en.letters", 3.5, "invalid_setting"),
    ],
)
def test_invalid_override_names_its_key(pair, tmp_path, key, value, expected_code):
    with pytest.raises(UserError, match=key) as error:
        fewglot.align(pair, tmp_path / "model", settings={key: value})
    assert error.value.code == expected_code
