"""No file that a job writes contains private text from its input."""

import base64
import html
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors

import fewglot
from fewglot.data.corpus import build_corpus
from fewglot.data.csls import NearestNeighbours
from fewglot.data.privacy import find_private_words
from fewglot.data.vectors import WordVectors
from fewglot.data.vocabulary import Vocabulary
from fewglot.dictionary.result import AlignmentResult, LinearMap
from fewglot.storage.directory import ModelDirectory
from fewglot.text.orthography import OrthographyProfile, write_orthographies
from fewglot.text.privacy import is_private
from fewglot.text.subwords import SubwordTokenizer
from fewglot.translate.codecs.redaction import redact_codecs
from fewglot.translate.codecs.spellings import WordStatistics

FIXTURES = Path(__file__).parent / "fixtures"
# Each address, and the fragments of it that must not be stored.
ADDRESSES = {
    "ana.silva@example.com": ["silva", "example"],
    "mailto:o'quigley@example.com": ["quigley"],
    "иванов@пример.рф": ["иванов", "пример"],
    "https://example.com/u/zofia": ["zofia"],
    "www.example.net/garden": [],
    "example.org/Garden/kwame?id=yusuf": ["kwame", "yusuf"],
    "okonkwo.example": ["okonkwo"],
    "@thandiwe": ["thandiwe"],
    "192.0.2.146": ["192.0"],
    "2001:db8::8a2e:370:7334": [":8a2e", '"8a2e"', "\n8a2e ", "▁8a2e"],
    "020-7946-0321": ["-7946", "-0321"],
    "+44 (0)20 7946 0958": ["+44", '"7946"', "\n7946 ", '"0958"', "▁7946"],
    "(202) 555.0143": ["555.0143"],
    "612 987 654": ['"987"', "\n987 ", "▁987"],
    "٠٢٠٧٩٤٦٠٣٢١": ["٧٩٤٦"],
    "GB29NWBK60161331926819": ["nwbk"],
    "NW1 6XE": ['"6xe"', "\n6xe "],
}
UNSPACED_SENTENCE = "我们明天去看医生"
FRAGMENTS = [
    UNSPACED_SENTENCE[:5],
    *(fragment for fragments in ADDRESSES.values() for fragment in fragments),
]
TEMPLATES = {"en": "The girl sees {} in the garden.", "fr": "La fille voit {} dans le jardin."}
PRIVATE_TOKENS = """
ana@example.com ANA@EXAMPLE.COM 用户@例子.中国 राम@उदाहरण.भारत @ana ftp://host/a
www.example example.org Example.Com EXAMPLE.DE shop.example.co.uk пример.рф
ana.photos/cv /home/ana/cv 1.1.1.1 fe80::1 020-7946-0321 020/79460321
06.12.34.56.78 +44 020 7946 0321 ０３２１ ९८७६५ 10115 D-10115 1200-195 SW1A 221B
4111111111111111 AB123456 X7K9-P2Q4 a3f9c2d1e8b7a3f9 我们明天下午一起去看医生
ฉันจะไปโรงพยาบาลพรุ่งนี้ตอนบ่าย
"""
PUBLIC_TOKENS = """
word qan1 tʰa⁵⁵ ni3hao3 ka3xa4an13ndi143 ma2132 U.S. U.S e.g Ph.D a.m
sleeps.The ha'u 7 42 365 1984 ١٩٨٤ 1990s 1914-1918 10,000 1000000 3.14 10:30
1/2 2nd MP3 COVID-19 3SG go.PST a.chik amig@s un@@ and/or @ ... 中华人民共和国
กรุงเทพมหานคร コンピューター Donaudampfschifffahrtsgesellschaft
"""
LEGACY_WORDS = ["okonkwo.example", "ana.silva@example.com", "020-7946-0321"]


def extract_text(path):
    """Return the content of `path`, with JSON escapes, HTML entities and base64 models decoded."""
    text = path.read_bytes().decode(errors="ignore")
    if path.suffix == ".safetensors":
        with safetensors.safe_open(path, "numpy") as file:
            header = json.dumps(json.loads(file.metadata()["fewglot"]), ensure_ascii=False)
        # Random tensor bytes would match the short fragments by chance.
        return header + "".join(address for address in ADDRESSES if address in text)
    if path.suffix == ".json":
        models = []

        def collect_model(value):
            if "subwords" in value and isinstance(value["subwords"], dict):
                models.append(base64.urlsafe_b64decode(value["subwords"]["model"] + "=="))
            return value

        text = json.dumps(json.loads(text, object_hook=collect_model), ensure_ascii=False)
        return text + b"".join(models).decode(errors="ignore")
    return html.unescape(text) if path.suffix != ".bin" else ""


def find_leaks(directory):
    paths = [path for path in directory.rglob("*") if path.is_file()]
    assert paths
    texts = {path.name: extract_text(path).lower() for path in paths}
    return {
        (name, fragment)
        for name, text in texts.items()
        for fragment in FRAGMENTS
        if fragment in text
    }


def copy_legacy_model(name, directory, modify_vocabularies):
    """Copy the fixture `name` to `directory`; `modify_vocabularies` inserts private text."""
    shutil.copytree(FIXTURES / name, directory)
    path = directory / "vocabularies.json"
    vocabularies = json.loads(path.read_text("utf-8"))
    modify_vocabularies(vocabularies)
    path.write_text(json.dumps(vocabularies), "utf-8")
    assert find_leaks(directory)
    return directory


@pytest.fixture(scope="module")
def private_files(lines, write_files):
    def add_addresses(language):
        private_lines = [*map(TEMPLATES[language].format, ADDRESSES), f"{UNSPACED_SENTENCE}。"]
        return lines[language][:600] + 6 * private_lines

    return write_files(en=add_addresses("en"), fr=add_addresses("fr"))


@pytest.fixture(scope="module")
def dev_files(lines, write_files):
    return write_files(en=lines["en"][-20:], fr=lines["fr"][-20:])


@pytest.fixture
def legacy_alignment(tmp_path):
    def insert_words(vocabularies):
        for vocabulary in vocabularies.values():
            vocabulary["words"][20:23] = LEGACY_WORDS

    return copy_legacy_model("format-4/alignment", tmp_path / "legacy", insert_words)


@pytest.mark.parametrize("token", [*PRIVATE_TOKENS.split(), "a" * 61])
def test_private_tokens_are_detected(token):
    assert is_private(token)


@pytest.mark.parametrize("token", PUBLIC_TOKENS.split())
def test_ordinary_tokens_are_public(token):
    assert not is_private(token)


def test_word_inside_address_is_private_unless_it_occurs_elsewhere():
    corpus = build_corpus(["See example.org/garden/kwame or 612 987 42.", "A garden of 42 trees."])
    assert find_private_words(corpus) == {"example.org", "kwame", "612", "987"}


def test_orthography_profile_has_no_leaks(tmp_path):
    lines = [*map(TEMPLATES["en"].format, ADDRESSES), f"{UNSPACED_SENTENCE}。"]
    profile = build_corpus(6 * lines).orthography
    write_orthographies(ModelDirectory(tmp_path), {"en": profile})
    assert "girl" in profile.common_words
    assert not find_leaks(tmp_path)


@pytest.mark.parametrize("method", ["cooccurrence", "self-learning"])
@pytest.mark.slow
def test_alignment_and_its_export_have_no_leaks(private_files, tmp_path, method):
    settings = {"embed.dimensions": 16, "embed.epochs": 1, "self_learning.restarts": 2}
    model = fewglot.align(private_files, tmp_path / "model", method=method, settings=settings)
    model.export(tmp_path / "export")
    assert not find_leaks(tmp_path)
    assert model.lookup("garden", "en", "fr")


def test_saved_shortlists_and_hubness_are_reindexed_after_redaction(tmp_path):
    def build_vectors(*words):
        return WordVectors(Vocabulary(list(words), [1] * 3), np.eye(3, dtype=np.float32))

    vectors = {"a": build_vectors("@ana", "one", "two"), "b": build_vectors("un", "@ana", "deux")}
    shortlist = NearestNeighbours(
        np.array([[1, 0], [1, 0], [2, -1]]), np.float32([[9, 8], [7, 6], [5, 0]])
    )
    hubness = {("a", "b"): np.float32([1, 2, 3])}
    result = AlignmentResult(vectors, {}, {("a", "b"): shortlist}, hubness=hubness)
    result.save_to_directory(ModelDirectory(tmp_path))
    profiles = dict.fromkeys(vectors, OrthographyProfile())
    saved = AlignmentResult.from_directory(ModelDirectory(tmp_path), profiles, {})
    assert saved.vectors["b"].vocabulary.words == ["un", "deux"]
    assert saved.vectors["b"].matrix.tolist() == [[1, 0, 0], [0, 0, 1]]
    assert saved.shortlists["a", "b"].ids.tolist() == [[0, -1], [1, -1]]
    assert saved.shortlists["a", "b"].scores.tolist() == [[6, 0], [5, 0]]
    assert saved.hubness["a", "b"].tolist() == [2, 3]


@pytest.mark.slow
def test_embedding_has_no_leaks(private_files, tmp_path):
    fewglot.embed(private_files["en"], tmp_path / "en.vec", settings={"dimensions": 4, "epochs": 1})
    assert not find_leaks(tmp_path)
    assert "\ngarden " in (tmp_path / "en.vec").read_text("utf-8")


def test_mapped_vector_file_has_no_leaks(legacy_alignment, tmp_path):
    model = fewglot.load(legacy_alignment)
    model.result.mappings["en"] = LinearMap(np.zeros(2, np.float32), np.eye(2, dtype=np.float32))
    (tmp_path / "en.vec").write_text("".join(f"{word} 1 0\n" for word in [*LEGACY_WORDS, "cat"]))
    model.export(tmp_path / "export", vectors={"en": tmp_path / "en.vec"})
    assert (tmp_path / "export" / "en.vec").read_text() == "1 2\ncat 1 0\n"


@pytest.mark.parametrize("is_supervised", [False, True])
@pytest.mark.slow
def test_translator_has_no_leaks_and_copies_addresses(
    private_files, dev_files, tiny_settings, tmp_path, is_supervised
):
    texts, pairs = ({}, private_files) if is_supervised else (private_files, ())
    options = {
        "pairs": pairs,
        "dev": dev_files,
        "settings": tiny_settings,
        "steps": 1,
        "device": "cpu",
    }
    model = fewglot.train_translator(texts, tmp_path / "model", **options)
    model.export(tmp_path / "export")
    assert not find_leaks(tmp_path)
    outputs = model.translate(map(TEMPLATES["en"].format, ADDRESSES), "en", "fr", beam=1)
    assert [
        address for address, output in zip(ADDRESSES, outputs, strict=True) if address not in output
    ] == []


def test_repeated_unspaced_sentence_does_not_become_a_subword():
    texts = SubwordTokenizer.from_sentences([UNSPACED_SENTENCE] * 50, 1_000).pieces
    assert max(map(len, texts)) == 4


def test_word_order_of_a_sentence_is_not_stored():
    statistics = WordStatistics.from_pairs(
        [("so doctor visits ana at home", "doctor visits ana")], OrthographyProfile()
    )
    assert statistics.vocabulary.words == ["ana", "at", "doctor", "home", "so", "visits"]
    assert statistics.copied == ["ana", "doctor", "visits"]


@pytest.mark.slow
def test_parser_on_legacy_alignment_has_no_leaks(legacy_alignment, treebank, tmp_path):
    def insert_addresses(text):
        text = text.replace("\tred\t", "\tana.silva@example.com\t")
        return text.replace("\ttwo\t", "\t@thandiwe\t")

    trees, dev = {"en": treebank("en", 0, 60, insert_addresses)}, treebank("en", 60, 70)
    options = {"dev": dev, "steps": 1, "device": "cpu"}
    fewglot.train_parser(trees, tmp_path / "model", encoder=legacy_alignment, **options)
    assert not find_leaks(tmp_path / "model")


def test_parser_continued_from_legacy_parser_has_no_leaks(treebank, tmp_path):
    def insert_words(vocabulary):
        vocabulary["clitics"]["en"] |= {"after": ["'s"], "common_words": LEGACY_WORDS}

    base_model = copy_legacy_model("format-4/parser", tmp_path / "legacy", insert_words)
    options = {"dev": treebank("en", 60, 70), "steps": 1, "device": "cpu"}
    fewglot.train_parser(
        {"en": treebank("en", 0, 60)}, tmp_path / "model", start=base_model, **options
    )
    assert not find_leaks(tmp_path / "model")


def test_export_and_dictionary_of_legacy_alignment_have_no_leaks(legacy_alignment, tmp_path):
    model = fewglot.load(legacy_alignment)
    model.export(tmp_path / "export")
    assert not find_leaks(tmp_path / "export")
    entries = model.lookup(None, "en", "fr")
    assert entries and not {word for entry in entries for word in entry[:2]} & {*LEGACY_WORDS}


def test_translator_on_legacy_alignment_has_no_leaks(
    legacy_alignment, private_files, dev_files, train_tiny, tmp_path
):
    options = {"texts": private_files, "dev": dev_files, "alignment": legacy_alignment, "steps": 1}
    train_tiny(tmp_path / "model", {"vocabulary.max_words": 10}, **options)
    assert not find_leaks(tmp_path / "model")


def insert_into_word_codec(codecs):
    codecs["en"]["vocabulary"]["words"][-3:] = LEGACY_WORDS
    codecs["en"]["glossaries"] = {"fr": {"@thandiwe": "chat", "cat": "okonkwo.example"}}


def insert_into_subword_codec(codecs):
    spellings, subwords = codecs["en"]["spellings"], codecs["en"]["subwords"]
    spellings["vocabulary"]["words"][-3:] = spellings["copied"] = LEGACY_WORDS
    model = base64.urlsafe_b64decode(subwords["model"] + "==")
    for original, fragment in {"▁garden": "▁020-7946", "▁village": "▁okonkwo"}.items():
        entries = [
            b"\n%c\n%c%s" % (len(piece) + 7, len(piece), piece)
            for piece in map(str.encode, (original, fragment))
        ]
        assert entries[0] in model
        model = model.replace(*entries)
    subwords["model"] = base64.urlsafe_b64encode(model).decode()


@pytest.mark.parametrize(
    ("name", "insert_words"),
    [
        ("format-2/transformer", insert_into_word_codec),
        ("format-4/translator", insert_into_subword_codec),
    ],
)
@pytest.mark.slow
def test_export_and_fine_tuning_of_legacy_translator_have_no_leaks(
    name, insert_words, lines, write_files, dev_files, tmp_path
):
    base_model = copy_legacy_model(name, tmp_path / "legacy", insert_words)
    fewglot.load(base_model, device="cpu").export(tmp_path / "output" / "export")
    pairs = write_files(en=lines["en"][:50], fr=lines["fr"][:50])
    options = {"dev": dev_files, "objective": "likelihood", "steps": 1, "device": "cpu"}
    fine_tuned = fewglot.finetune(base_model, tmp_path / "output" / "model", pairs=pairs, **options)
    assert not find_leaks(tmp_path / "output")
    sentence = "The girl buys a red book."
    original_codec = fewglot.load(FIXTURES / name, device="cpu").codecs["en"]
    expected = original_codec.encode_sentence(sentence, "fr")
    assert fine_tuned.codecs["en"].encode_sentence(sentence, "fr") == expected


@pytest.mark.parametrize("name", ["format-2/transformer", "format-4/translator"])
def test_redaction_leaves_public_codecs_unchanged(name):
    codecs = fewglot.load(FIXTURES / name, device="cpu").codecs
    assert redact_codecs(codecs) == codecs
