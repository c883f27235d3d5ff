import random
from collections import Counter

import pytest

from fewglot.text.orthography import OrthographyProfile
from fewglot.text.orthography.protected_spans import enforce_protected_spans, find_protected_spans

PROFILE = OrthographyProfile(apostrophe="’", clitics={"l'": "right", "'s": "left"})
SPANS = ["{chien}", "{0}", "{}", "{n:.2f}", "{{ user.name }}", "${x}", "%(livre)s", "%s", "%1$s"]
SPANS += ["%.2f", '<a href="a.html" title="It\'s. A > b">', "</a>", "<br/>", "<0>", "<!-- A. B -->"]
SPANS += ["&amp;", "&#39;", '<i t="中文">', "{{user’s}}"]


def repair_output(source, output):
    spans = find_protected_spans(source)
    return " ".join(enforce_protected_spans(spans, len(source), output.split()))


@pytest.mark.parametrize("span", SPANS)
def test_a_span_is_one_unchanged_token_of_one_sentence(span):
    line = f"See {span}, or x{span}"
    assert [found.text for found in find_protected_spans(line)] == [span, span]
    assert PROFILE.split_sentences(PROFILE.normalize(line)) == [line]
    assert PROFILE.tokenize(line) == ["See", span, ",", "or", "x", span]
    assert [token for _, token in PROFILE.find_token_spans(line)] == PROFILE.tokenize(line)


@pytest.mark.parametrize(
    "text",
    [
        "a < b > c",
        "50%de",
        "5 % sure",
        "%50",
        "R&D; x",
        "{a b}",
        "<ann@a.org>",
        "http://a.org/%s{x}",
    ],
)
def test_ordinary_text_has_no_span(text):
    assert find_protected_spans(text) == []


def test_tags_stay_with_their_sentences():
    sentences = ["<p>One <b>dog.</b></p>", "<p>Two cats.</p>"]
    assert PROFILE.split_sentences("".join(sentences)) == sentences


def test_tags_attach_to_their_content():
    line = 'A <a href="page.html">dog</a> sees {name} and &lt; <br/> %s.'
    assert PROFILE.detokenize(PROFILE.tokenize(line)) == line


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("{a} voit {b}", "{b} sees {a}", "{b} sees {a}"),
        ("%s voit %d", "%d sees %s", "%s sees %d"),
        ("Un {a} court", "A {a} {a} {c} <i> runs", "A {a} runs"),
        ("Un <b>chien</b> court", "A </b> dog <b> runs", "A <b> dog </b> runs"),
        ("Le <b>chien</b> va", "The <b> dog goes", "The <b> dog </b> goes"),
        ("<p><b>Un chien</b></p>", "A dog", "<p> <b> A dog </b> </p>"),
        ("<a><b>x</b></a>", "<b> <a> y </a> </b>", "<a> <b> y </b> </a>"),
        ("{a} et {a}", "", "{a} {a}"),
    ],
)
def test_output_is_repaired(source, output, expected):
    assert repair_output(source, output) == expected


def test_any_output_gets_each_span_once_and_the_tags_in_order():
    generator = random.Random(1)
    units = ["<a>", "</a>", "<b>", "</b>", "{x}", "{y}", "%s", "&lt;", "dog", "cat"]
    for _ in range(500):
        source, output = (generator.choices(units, k=generator.randrange(10)) for _ in range(2))
        repaired = repair_output(" ".join(source), " ".join(output)).split()
        assert [t for t in repaired if t[0] == "<"] == [t for t in source if t[0] == "<"]
        assert [t for t in repaired if t.isalpha()] == [t for t in output if t.isalpha()]
        assert Counter(t for t in repaired if not t.isalpha()) == Counter(
            t for t in source if not t.isalpha()
        )
