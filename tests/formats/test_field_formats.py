"""TMX, FLExText, ELAN, Toolbox and LIFT, on generated files."""

from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pympi.Elan import Eaf

from fewglot.errors import UserError
from fewglot.formats.interlinear import join_tokens
from fewglot.formats.selection import read_aligned_units, read_units, read_word_pairs

WORDS = st.text("abɛŋéʼ<&>漢", max_size=5).map(lambda suffix: f"ka{suffix}")
PHRASES = st.lists(WORDS, min_size=2, max_size=5)
PAIRS = st.lists(st.tuples(PHRASES, PHRASES), min_size=1, max_size=5)


def read_pairs(path, source, target):
    """`source` and `target` are `LANG` or `LANG#NAME`."""
    requests = (argument.partition("#") for argument in (source, target))
    files = {language: f"{path}{mark}{name}" for language, mark, name in requests}
    return [tuple(unit.texts.values()) for unit in read_aligned_units(files)]


def join_pairs(pairs):
    return [(" ".join(source), " ".join(target)) for source, target in pairs]


def write_file(path, content):
    path.write_text(content, encoding="utf-8")
    return path


def format_tmx(*units, attribute="xml:lang"):
    variants = (
        "".join(f'<tuv {attribute}="{tag}"><seg>{text}</seg></tuv>' for tag, text in unit.items())
        for unit in units
    )
    body = "".join(f"<tu><note>a note</note>{variant}</tu>" for variant in variants)
    return f'<tmx version="1.4"><header/><body>{body}</body></tmx>'


def test_tmx_formatting_codes_are_left_out(tmp_path):
    text = 'a <bpt i="1">&lt;b></bpt><hi>b<ph>x<sub>y</sub></ph></hi><ept i="1"/><!-- z --> c'
    path = write_file(tmp_path / "a.xml", format_tmx({"EN": text, "fr": "d"}, attribute="lang"))
    assert read_pairs(path, "en", "fr") == [("a b c", "d")]


def test_tmx_language_tags(tmp_path):
    units = [{"EN-US": "a", "pt-BR": "b", "pt-PT": "c"}, {"en-us": "d", "pt-BR": "e"}]
    content = format_tmx(*units).replace("<tmx", '<tmx xmlns="http://www.lisa.org/tmx14"')
    path = write_file(tmp_path / "a.tmx", content)
    assert read_pairs(path, "en", "pt_br") == [("a", "b"), ("d", "e")]
    with pytest.raises(UserError, match=r"several columns.*Choices: pt-BR .*; pt-PT"):
        read_pairs(path, "en", "pt")


def test_absent_language_is_not_replaced_by_another(tmp_path):
    path = write_file(tmp_path / "a.tmx", format_tmx({"en": "a", "fr": "b"}))
    with pytest.raises(UserError, match=r"which column holds 'de'.*Choices: en .*; fr"):
        read_pairs(path, "en", "de")
    assert read_pairs(path, "en", "de#fr") == [("a", "b")]


def format_item(kind, language, text):
    return f'<item type="{kind}" lang="{language}">{escape(text)}</item>'


def format_flextext(phrases):
    body = "".join(
        f"<phrase><words><word>{'</word><word>'.join(words)}</word></words>{items}</phrase>"
        for words, items in phrases
    )
    return (
        "<document><interlinear-text><paragraphs><paragraph>"
        f"<phrases>{body}</phrases></paragraph></paragraphs></interlinear-text></document>"
    )


@settings(max_examples=25)
@given(PAIRS)
def test_flextext_round_trip(tmp_path_factory, pairs):
    phrases = [
        (
            [format_item("txt", "xyz", word) + format_item("gls", "en", "G") for word in source],
            format_item("lit", "en", "literal") + format_item("gls", "en", " ".join(target)),
        )
        for source, target in pairs
    ]
    path = write_file(tmp_path_factory.getbasetemp() / "p.xml", format_flextext(phrases))
    assert read_pairs(path, "xyz", "en") == join_pairs(pairs)


def test_flextext_writing_systems(tmp_path):
    words = [
        format_item("txt", "xyz", "ka") + format_item("txt", "xyz-fonipa", "kʰa"),
        format_item("txt", "es", "pero"),
        f"<morphemes><morph>{format_item('txt', 'xyz', 'mi')}</morph>"
        f"<morph>{format_item('txt', 'xyz', '-ne')}</morph></morphemes>",
        format_item("punct", "en", "?"),
    ]
    path = write_file(
        tmp_path / "a.flextext", format_flextext([(words, format_item("gls", "en", "t"))])
    )
    assert read_pairs(path, "xyz", "en") == [("ka pero mine?", "t")]
    assert read_pairs(path, "ipa#xyz-fonipa", "en") == [("kʰa pero mine?", "t")]


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        ('a|:|"|b|?"|c|.', 'a: "b?" c.'),
        ("¿|a|?|(|b|)|—|c", "¿a? (b) — c"),
        ("„|a|“|b|“|c|”", "„a“ b “c”"),
        ('a|, "|b|"', 'a, "b"'),
        ('a|b|."', 'a b."'),
    ],
)
def test_punctuation_is_attached(tokens, expected):
    assert join_tokens(tokens.split("|")) == expected


def create_eaf():
    eaf = Eaf()
    eaf.add_linguistic_type("one", "Symbolic_Association", timealignable=False)
    eaf.add_linguistic_type("many", "Symbolic_Subdivision", timealignable=False)
    eaf.add_linguistic_type("inside", "Included_In")
    return eaf


def add_child(eaf, tier, parent_id, text, previous_id=None):
    key = eaf.generate_annotation_id()
    eaf.tiers[tier][1][key] = (parent_id, text, previous_id, None)
    return key


def add_span(eaf, tier, start, end, text):
    eaf.add_annotation(tier, start, end, text)
    return f"a{eaf.maxaid}"


def save_eaf(eaf, path):
    path.unlink(missing_ok=True)
    eaf.to_file(str(path))
    return path


@settings(max_examples=20)
@given(PAIRS, st.randoms())
def test_elan_round_trip_in_any_storage_order(tmp_path_factory, pairs, generator):
    eaf = create_eaf()
    eaf.add_tier("ref")
    eaf.add_tier("words", "many", "ref")
    eaf.add_tier("ft", "one", "ref")
    for index, (source, target) in enumerate(pairs):
        key, previous_id = add_span(eaf, "ref", 10 * index, 10 * index + 9, f"s.{index}"), None
        add_child(eaf, "ft", key, " ".join(target))
        for word in source:
            previous_id = add_child(eaf, "words", key, word, previous_id)
    for tier in eaf.tiers.values():
        for annotations in tier[:2]:
            items = generator.sample(list(annotations.items()), len(annotations))
            annotations.clear()
            annotations.update(items)
    path = save_eaf(eaf, tmp_path_factory.getbasetemp() / "p.eaf")
    assert read_pairs(path, "x#words", "y") == join_pairs(pairs)


def test_elan_speakers_form_one_column(tmp_path):
    eaf = create_eaf()
    for speaker, starts in (("A", [0, 4000]), ("B", [200])):
        eaf.add_tier(f"ref@{speaker}", part=speaker)
        for name in ("tx", "ft", "nt"):
            eaf.add_tier(f"{name}@{speaker}", "one", f"ref@{speaker}", part=speaker)
        for start in starts:
            key = add_span(eaf, f"ref@{speaker}", start, start + 1500, f"story.{start}")
            for name in ("tx", "ft", "nt"):
                add_child(eaf, f"{name}@{speaker}", key, f"{name} of {speaker}")
    path = save_eaf(eaf, tmp_path / "a.eaf")
    assert read_pairs(path, "xyz", "en#ft") == [(f"tx of {s}", f"ft of {s}") for s in "ABA"]
    assert read_pairs(path, "xyz#tx@B", "en#ft@B") == [("tx of B", "ft of B")]
    assert next(read_units(path, language="xyz")) == ("00:00:00.000-00:00:01.500", "tx of A")


def test_elan_paragraphs_are_split_into_their_phrases(tmp_path):
    eaf = create_eaf()
    eaf.add_tier("A_paragraph")
    eaf.add_tier("A_phrase-txt-xyz", "inside", "A_paragraph")
    eaf.add_tier("A_phrase-gls-en", "one", "A_phrase-txt-xyz")
    eaf.add_tier("A_word-txt-xyz", "many", "A_phrase-txt-xyz")
    eaf.add_tier("A_word-gls-en", "one", "A_word-txt-xyz")
    add_span(eaf, "A_paragraph", 0, 100, "")
    expected = [("ka mi", "he sleeps"), ("ka lo", "he eats")]
    for index, (source, target) in enumerate(expected):
        key, word_id = (
            add_span(eaf, "A_phrase-txt-xyz", 50 * index + 1, 50 * index + 40, source),
            None,
        )
        add_child(eaf, "A_phrase-gls-en", key, target)
        for word in source.split():
            word_id = add_child(eaf, "A_word-txt-xyz", key, word, word_id)
            add_child(eaf, "A_word-gls-en", word_id, "gloss")
    assert read_pairs(save_eaf(eaf, tmp_path / "a.eaf"), "en", "xyz") == [p[::-1] for p in expected]


def test_elan_independent_tiers_are_paired_by_time(tmp_path):
    eaf = create_eaf()
    for tier, offset in (("Text", 0), ("Translation", 30)):
        eaf.add_tier(tier)
        for start, word in ((0, "one"), (2000, "two")):
            add_span(eaf, tier, start + offset, start + 1000, f"{tier} {word}")
    path = save_eaf(eaf, tmp_path / "a.eaf")
    expected = [("Text one", "Translation one"), ("Text two", "Translation two")]
    assert read_pairs(path, "xyz#Text", "en") == expected
    with pytest.raises(UserError, match=r"Choices: Text .*; Translation"):
        read_pairs(path, "en", "xyz")  # nothing says which of the two is transcribed


@settings(max_examples=25)
@given(PAIRS, st.sampled_from([" ", "\n", "\r\n", "\n\\mb x-y\n\n\\tx "]))
def test_toolbox_round_trip(tmp_path_factory, pairs, separator):
    records = (
        f"\\ref {index}\n\\tx {separator.join(source)}\n\\ft {' '.join(target)}\n\\n-é a\n\\x.1\n"
        for index, (source, target) in enumerate(pairs)
    )
    content = "\\_sh v3.0 400 Text\n\\id Story\n" + "".join(records)
    path = write_file(tmp_path_factory.getbasetemp() / "p.txt", content)
    assert read_pairs(path, "xyz", "en#ft") == join_pairs(pairs)


def test_toolbox_records_without_ref(tmp_path):
    lines = "\\tx fe:ka\n\\mr fe:-ka\n\\mg a-b\n" * 5
    records = (f"\\id 107:00{n}\n\\aud a.wav 1 2\n{lines}\\fg Number {n}.\n" for n in (1, 2))
    path = write_file(tmp_path / "a.txt", "\\itm 107\n" + "".join(records))
    source = " ".join(["fe:ka"] * 5)
    assert read_pairs(path, "erk#tx", "en") == [(source, "Number 1."), (source, "Number 2.")]


def test_toolbox_lexicon(tmp_path):
    path = write_file(
        tmp_path / "a.db",
        "\\lx ka\n\\ps n\n\\ge house; big_hut\n\\de a |fv{ka}\n\\nt check\n\\sn 2\n\\ge home\n"
        "\\se ka mi\n\\ge sleeping\nroom\n\n\\lx lo\n\\ps v\n\\ge\n",
    )
    expected = [("ka", "house"), ("ka", "big hut"), ("ka", "home"), ("ka mi", "sleeping room")]
    assert read_word_pairs(path, "xyz", "en") == expected
    assert read_word_pairs(path, "en", "ps") == [pair[::-1] for pair in expected]
    assert read_word_pairs(f"{path}#lx,de", "xyz", "en") == [("ka", "a ka")]


def format_form(tag, language, text):
    return f'<{tag} lang="{language}"><text>{text}</text></{tag}>'


def test_lift(tmp_path):
    headword = f"<lexical-unit>{format_form('form', 'xyz', 'k<span>a</span>')}</lexical-unit>"
    sense = (
        f'<sense><grammatical-info value="Noun"/>{format_form("gloss", "en", "house")}'
        f"<definition>{format_form('form', 'fr', 'maison')}</definition>"
        f"<note>{format_form('form', 'en', 'check')}</note>"
        f"<subsense>{format_form('gloss', 'en', 'place to live')}</subsense></sense>"
    )
    etymology = f"<etymology>{format_form('gloss', 'en', 'cave')}</etymology>"
    deleted = f'<entry dateDeleted="2020-01-01">{headword}{sense.replace("house", "x")}</entry>'
    path = write_file(
        tmp_path / "a.lift", f"<lift>{deleted}<entry>{headword}{etymology}{sense}</entry></lift>"
    )
    assert read_word_pairs(path, "xyz", "en") == [("ka", "house"), ("ka", "place to live")]
    assert read_word_pairs(path, "fr", "mine") == [("maison", "ka")]
    with pytest.raises(UserError, match="Choices: xyz"):
        read_word_pairs(path, "xyz", "de")
