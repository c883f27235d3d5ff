"""Spelling, markup and punctuation in translation, with both kinds of codec."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import fewglot
from fewglot.data.vocabulary import Vocabulary
from fewglot.errors import UserError
from fewglot.server.html_documents import HtmlDocument
from fewglot.storage.directory import ModelDirectory
from fewglot.text.orthography import OrthographyProfile, estimate_profile
from fewglot.translate.codecs.correspondence import WordMatcher
from fewglot.translate.codecs.saved import read_codecs, write_codecs
from fewglot.translate.codecs.subword import SubwordCodec
from fewglot.translate.codecs.word import WordCodec
from fewglot.translate.engines.lines import translate_lines


@pytest.fixture(scope="module", params=["words", "subwords"])
def model(request, translator_directory, supervised_directory):
    directory = translator_directory if request.param == "words" else supervised_directory
    return fewglot.load(directory, device="cpu")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("The gi\u00adrl buys a bo\u00adok.", "La fille achète un livre."),
        ("The girl\u200f buys a book.\u200f", "La fille achète un livre."),
        ("The girl buys a {book}.", "La fille achète un {book}."),
        ("The girl buys a book?", "La fille achète un livre?"),
        ("The girl buys a book…", "La fille achète un livre…"),
        (
            'The <a href="car.html">girl</a> buys a book.',
            'La <a href="car.html">fille</a> achète un livre.',
        ),
        ("The girl buys a <b>red</b> book.", "La fille achète un livre <b>rouge</b>."),
        (
            "<i>The girl buys <b>a red book</b>!</i>",
            "<i>La fille achète <b>un livre rouge</b>!</i>",
        ),
        ("The <b>g</b>irl buys<img/>a book.", "La <b>fille</b> achète <img/>un livre."),
        (
            "<p>The girl buys a book.</p> <pre>The car</pre>",
            "<p>La fille achète un livre.</p> <pre>The car</pre>",
        ),
        ("<b></b>", "<b></b>"),
    ],
)
def test_translation_preserves_markup_and_punctuation(model, source, expected):
    actual = model.translate(source, "en", "fr")
    assert actual.replace("une {", "un {") == expected


@pytest.mark.parametrize(
    "text", ["%(book)s", "{{ the car }}", "CAR", '<span translate="no">the car. A book</span>']
)
def test_verbatim_text_is_copied_once(model, text):
    output = model.translate(f"The girl buys a {text}.", "en", "fr")
    assert output.count(text) == 1 and output.startswith("La fille achète")


def test_upper_case_sentence_has_no_acronyms(model):
    assert model.translate("THE GIRL BUYS A BOOK.", "en", "fr") == "La fille achète un livre."


def test_html_document_is_translated_by_sentence(model):
    template = '<p>{} <code>a  car</code>.\n</p><div translate="no"><p>The car</p></div>'
    document = HtmlDocument(
        template.format('The <b\nid="x">girl</b> buys a'), keeps_inline_tags=True
    )
    output = document.render_translation(iter(model.translate(document.lines, "en", "fr")))
    assert output.replace("une <", "un <") == template.format('La <b\nid="x">fille</b> achète un')


@pytest.mark.parametrize("fixture", ["translator_directory", "supervised_directory"])
@pytest.mark.slow
def test_profile_is_saved_only_in_its_own_file(fixture, request, tmp_path):
    directory = shutil.copytree(request.getfixturevalue(fixture), tmp_path / "model")
    assert "starts_with_capital" not in (directory / "vocabularies.json").read_text("utf-8")
    assert json.loads((directory / "orthography.json").read_bytes())["fr"]["starts_with_capital"]
    (directory / "orthography.json").write_text("{}")
    with pytest.raises(UserError, match=r"orthography\.json"):
        fewglot.load(directory)


def test_export_includes_the_profiles(supervised_directory, tmp_path):
    model = fewglot.load(supervised_directory, device="cpu")
    model.export(tmp_path)
    profiles = json.loads((tmp_path / "fr" / "orthography.json").read_bytes())
    assert OrthographyProfile(**profiles["fr"]) == model.codecs["fr"].orthography


def build_word_codec(lines, profile):
    """Return a codec whose vocabulary has the lower-case tokens of `lines`."""
    counts = Counter(
        profile.convert_to_lower_case(token) for line in lines for token in profile.tokenize(line)
    )
    words, counts = map(list, zip(*counts.most_common(), strict=True))
    return WordCodec(Vocabulary(words, counts, profile), profile, 40, has_slot_kinds=True)


def build_subword_codec(lines, profile):
    return SubwordCodec.from_pairs([(line, "-") for line in lines], profile, 1, 40)


@pytest.fixture(params=[build_word_codec, build_subword_codec])
def build_codec(request):
    def build_from_lines(*lines):
        profile = estimate_profile(list(lines) * 30)
        return request.param([profile.normalize(line) for line in lines] * 30, profile)

    return build_from_lines


def translate_by_identity(codec, line):
    """Translate `line` with a network that returns its input."""
    (output,) = translate_lines(lambda ids, _: ids.tolist(), {"x": codec}, [line], "x", "x")
    return output


def translate_to_constant(source_codec, target_codec, line, output):
    """Translate `line` with a network that returns the sentence `output`."""
    (segment,) = target_codec.encode_sentence(output, "x")
    codecs = {"x": source_codec, "y": target_codec}
    return next(translate_lines(lambda *_: [segment.ids], codecs, [line], "x", "y"))


TURKISH = "Işık yanıyor.", "Bu ışık güzel.", "İnsan ışık arar.", "Bu insan iyi."
KHMER = "ឆ្កែ\u200bឃើញ\u200bឆ្មា។"


@pytest.mark.parametrize(
    ("corpus", "source", "expected"),
    [
        (TURKISH, "insan iyi.", "İnsan iyi."),
        (TURKISH, TURKISH[0].replace("yanıyor", "iyi"), "Işık iyi."),
        (["ʻIke ka ʻīlio.", "Ua ʻike ka pōpoki."], "ʻike ka pōpoki.", "ʻIke ka pōpoki."),
        (["Sira haree ha'u.", "Ami haree ha'u."], "Sira haree haʼu.", "Sira haree ha'u."),
        ([KHMER], KHMER.replace("\u200b", " "), KHMER),
        (["The dog sees %s and %d."], "The dog sees %d and %s.", "The dog sees %d and %s."),
        (["The dog sees."], "The dog sees &amp;?", "The dog sees &amp;?"),
        (["The café opens."], "The caf&eacute; opens &amp; opens.", "The café opens &amp; opens."),
    ],
)
def test_output_has_the_spelling_of_the_corpus(build_codec, corpus, source, expected):
    codec = build_codec(*corpus)
    assert translate_by_identity(codec, source) == expected


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [
        (["Le chien dort.", "Le chien dort ?"], "Le chien dort ?"),
        (["El perro duerme.", "¿El perro duerme?"], "¿El perro duerme?"),
        (["الكلب نائم.", "الكلب نائم؟"], "الكلب نائم؟"),
        (["Η γάτα κοιμάται.", "Η γάτα κοιμάται;"], "Η γάτα κοιμάται;"),
    ],
)
def test_rare_question_mark_is_written_as_in_the_target_corpus(build_codec, corpus, expected):
    codecs = build_codec("The dog sleeps."), build_codec(*corpus)
    assert translate_to_constant(*codecs, "The dog sleeps?", corpus[0]) == expected


@pytest.mark.parametrize(("output", "expected"), [("Dogs run", ["pas"]), ("Dogs not run", [])])
def test_dropped_rare_word_is_found(output, expected):
    profile = OrthographyProfile()
    source_codec, target_codec = (
        build_word_codec([affirmative] * 2_000 + [negator], profile)
        for affirmative, negator in (("chiens courent.", "pas"), ("dogs run.", "not"))
    )
    target_embeddings = np.eye(len(target_codec), dtype=np.float32)
    source_embeddings = target_embeddings.copy()
    source_embeddings[-1, 0] = 1.5  # `pas` is poorly learned: its cosine with `not` is 0.55
    matcher = WordMatcher(source_codec, target_codec, source_embeddings, target_embeddings)
    assert matcher.find_dropped_words(["Chiens", "courent", "pas"], output.split()) == expected


def test_legacy_codecs_are_unchanged_by_saving_in_the_current_format(tmp_path):
    paths = sorted(Path(__file__).parents[1].glob("fixtures/format-*/*/vocabularies.json"))
    directories = [ModelDirectory(path.parent) for path in paths]
    codec_types = set()
    for directory in directories:
        if (metadata := directory.read_metadata()).kind != "translator":
            continue
        codecs, output_directory = read_codecs(directory), ModelDirectory(tmp_path)
        output_directory.write_json("meta.json", metadata.model_copy(update={"format_version": 5}))
        write_codecs(output_directory, codecs)
        assert read_codecs(output_directory) == codecs
        codec_types.update(map(type, codecs.values()))
    assert codec_types == {WordCodec, SubwordCodec}
