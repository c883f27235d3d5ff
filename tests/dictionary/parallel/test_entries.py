"""The dictionary that `align` learns from sentence pairs, and what the saved model offers."""

import pickle
import random
from collections import Counter

import numpy as np
import pytest

import fewglot
from fewglot import UserError
from fewglot.data.corpus import build_corpus
from fewglot.data.ragged import RaggedIds
from fewglot.dictionary.checks import build_verdict, combine_verdicts, extract_agreements
from fewglot.dictionary.parallel.corpus import ParallelCorpus
from fewglot.dictionary.parallel.phrases import MAX_PHRASE_LENGTH, PhraseInventory
from fewglot.dictionary.seed_words import read_seed_words
from fewglot.formats.parallel import read_bitexts
from fewglot.formats.word2vec import write_vectors
from fewglot.verdict import CheckCode


def find_targets(model, words, source="en", target="xx", top=1):
    return [entry.target for entry in model.lookup(words, source, target, top=top)]


def test_first_entry_is_the_bare_form_although_an_inflected_one_has_more_links(toy, pair_model):
    nouns = toy.nouns[:20]
    assert pair_model.verdict.worked
    targets = find_targets(pair_model, [noun.en for noun in nouns])
    assert sum(noun.xx == target for noun, target in zip(nouns, targets, strict=True)) >= 18
    assert find_targets(pair_model, [f"{n.en}s" for n in nouns]) == [f"ba{n.xx}" for n in nouns]
    reverse_targets = find_targets(pair_model, [f"ku{noun.xx}" for noun in nouns], "xx", "en")
    assert reverse_targets == [noun.en for noun in nouns]


def test_entry_has_the_link_count_and_stems_but_unpacks_into_three_values(toy, pair_model):
    noun = toy.nouns[0]
    (entry,) = pair_model.lookup(f"{noun.en}s", "en", "xx", top=1)
    source, target, score = entry
    count = sum(line.count(f"ba{noun.xx}") for line in toy.lines["xx"])
    assert (entry.link_count, entry.stem, entry.target_stem) == (count, noun.en, noun.xx)
    assert entry.format_row() == f"{source}\t{target}\t{score:.4f}\n"
    assert entry.format_row(counts=True).split()[3:] == [str(count), noun.en, noun.xx]
    assert pickle.loads(pickle.dumps(entry)).link_count == count
    assert pair_model.get_word_count(source.upper(), "en") == count


def test_forms_are_grouped_whether_they_have_prefixes_or_suffixes(toy, pair_model):
    for noun in toy.nouns[:10]:
        assert pair_model.list_forms(f"{noun.en}s", "en") == [noun.en, f"{noun.en}s"]
        forms = {prefix + noun.xx for prefix in ("", "ku", "mu", "ba")}
        assert set(pair_model.list_forms(f"ku{noun.xx}", "xx")) == forms
    assert pair_model.list_forms("unknown", "en") == []


def test_confidence_falls_with_rank_and_with_less_evidence(toy, pair_model):
    scores = [entry.score for entry in pair_model.lookup(toy.nouns[0].en, "en", "xx")]
    assert scores == sorted(scores, reverse=True) and 0 < scores[-1] < scores[0] < 1
    entries = sorted(pair_model.lookup(None, "xx", "en", top=1), key=lambda e: e.link_count)
    assert entries[0].score < entries[-1].score - 0.1


def test_phrases_are_looked_up_in_both_directions(pair_model):
    assert find_targets(pair_model, ["High  priest", "fig tree"]) == ["gamagama", "miti mkuyu"]
    assert find_targets(pair_model, ["gamagama", "miti mkuyu"], "xx", "en") == [
        "high priest",
        "fig tree",
    ]
    assert "high priest" in pair_model.suggest("high", "en")
    assert "high priest" in {entry.source for entry in pair_model.stream(None, "en", "xx")}
    assert pair_model.neighbours("high priest", "en") == []


def test_phrases_recur_in_distinct_lines_and_are_never_a_whole_sentence():
    lines = [f"w{i} x{i} y{i} z{i}" for i in range(300)]
    lines += [f"w{i} fig tree" for i in range(3)] + [f"w{i} rare pair" for i in range(2)]
    lines += ["same old line here"] * 5 + ["he was sad"] + [f"w{i} he was sad" for i in range(3)]
    lines += [f"w{i} a b c d e f" for i in range(3)] + [f"w{i} ends" for i in range(9, 12)]
    corpus = build_corpus(lines)
    text, words = RaggedIds.from_chunks(corpus.iterate_chunks()), corpus.vocabulary.words
    inventory = PhraseInventory.from_sentences([text], corpus.vocabulary, range(len(words)))
    phrases = [" ".join(words[i] for i in ids) for ids in inventory.phrases]
    assert {"fig tree", "a b c d"} <= set(phrases)
    assert not {"rare pair", "same old", "he was sad"} & set(phrases)
    assert max(map(len, inventory.phrases)) == MAX_PHRASE_LENGTH
    terms = inventory.find_terms(text)[1:]
    counts = Counter(phrases[term - len(words)] for term in terms[terms >= 0])
    assert counts == {p: sum(f" {p} " in f" {line} " for line in lines) for p in phrases}


def test_an_inscription_in_capitals_adds_no_words_but_an_acronym_does(toy):
    lines = [
        *toy.lines["en"][:30],
        "The sign said: OUR KING.",
        "The king and our king asked the WHO who it was.",
    ]
    bitexts = read_bitexts({"en": lines, "xx": toy.lines["xx"][:32]}, "utf-8")
    words = ParallelCorpus.from_bitexts(bitexts).corpora["en"].vocabulary.words
    assert sorted(word for word in words if word.lower() in ("king", "who")) == [
        "WHO",
        "king",
        "who",
    ]


def test_lookup_reports_the_words_without_an_entry(toy, pair_model):
    result = pair_model.lookup(["Zebra", toy.nouns[0].en, "low priest", "."], "en", "xx", top=1)
    assert result.unknown_words == ["Zebra", "low priest", "."]
    assert isinstance(result, list) and len(result) == 1
    assert pair_model.lookup(None, "en", "xx").unknown_words == []


def test_saved_aligner_links_new_sentences_in_both_directions(toy, pair_model):
    first, second, third = toy.nouns[:3]
    english, other = [[first.en.upper(), second.en, third.en]], [[third.xx, first.xx, second.xx]]
    (links,) = pair_model.link_tokens("en", "xx", english, other).select_final().iterate_sentences()
    assert [link[:2] for link in links] == [(0, 1), (1, 2), (2, 0)]
    (links,) = pair_model.link_tokens("xx", "en", other, english).select_final().iterate_sentences()
    assert [link[:2] for link in links] == [(0, 2), (1, 0), (2, 1)]


def test_vectors_evaluation_export_and_report_work(toy, pair_model, pair_directory, tmp_path):
    noun = toy.nouns[3]
    nearest = [n.word for n in pair_model.neighbours(noun.en, "en", count=3) if n.language == "xx"]
    assert all(noun.xx in word for word in nearest) and len(nearest) == 3
    assert np.allclose(np.linalg.norm(pair_model.vectors["xx"].matrix, axis=1), 1, atol=1e-4)
    gold = [(f"{n.en}s", f"ba{n.xx}") for n in toy.nouns[:9]] + [("high priest", "gamagama")]
    scores = pair_model.evaluate(gold, "en", "xx")
    assert (scores["p@1"], scores["coverage"]) == (100, 100)
    assert noun.xx in pair_model.export(tmp_path / "vectors")["xx"].read_text("utf-8")
    assert "Links" in (pair_directory / "report.html").read_text("utf-8")
    # A translator reads rows of the vectors, among which there is no phrase.
    row = pair_model.vectors["xx"].vocabulary.find_index("gamagama")
    (ids,) = pair_model.find_candidates(("xx", "en"), np.array([row]), 3).ids.tolist()
    assert pair_model.vectors["en"].vocabulary.words[ids[0]] in ("high", "priest")


@pytest.mark.slow
def test_translator_starts_from_an_alignment_of_pairs(toy, pair_directory, tiny_settings, tmp_path):
    options = {"alignment": pair_directory, "settings": tiny_settings, "steps": 2, "device": "cpu"}
    translator = fewglot.train_translator(toy.pairs, tmp_path, **options)
    assert translator.metadata.given_alignment == fewglot.load(pair_directory).checksum
    assert CheckCode.HELD_OUT_PAIRS in {check.code for check in translator.verdict.checks}


def test_languages_without_common_pairs_are_joined_through_a_pivot(toy, tmp_path):
    pairs = [toy.select_languages("xx", "en"), toy.select_languages("yy", "en")]
    model = fewglot.align({}, tmp_path, pairs=pairs)
    nouns = toy.nouns[:20]
    assert model.languages == ["xx", "en", "yy"] and model.verdict.worked
    assert find_targets(model, [f"ba{n.xx}" for n in nouns], "xx", "yy") == [n.yy for n in nouns]
    assert model.has_aligner("en", "yy") and not model.has_aligner("xx", "yy")
    with pytest.raises(UserError) as error:
        model.link_tokens("xx", "yy", [], [])
    assert error.value.code == "missing_aligner"


def test_verdict_fails_on_unrelated_pairs_of_matching_length(toy, tmp_path):
    unrelated = toy.generate_lines(400, seed=2, noun_count=60)["xx"]
    pairs = list(zip(sorted(toy.lines["en"], key=len), sorted(unrelated, key=len), strict=True))
    random.Random(0).shuffle(pairs)
    model = fewglot.align(
        {}, tmp_path, pairs=dict(zip(("en", "xx"), zip(*pairs, strict=True), strict=True))
    )
    assert model.verdict.failed_codes == {CheckCode.HELD_OUT_PAIRS}
    assert max(entry.score for entry in model.lookup(None, "en", "xx")) < 0.3


def test_verdict_passes_on_a_sorted_file_with_several_translations_of_each_line(toy, tmp_path):
    english = [line for line in toy.lines["en"][:150] for _ in range(3)]
    other = [f"{word} {line}" for line in toy.lines["xx"][:150] for word in ("a", "e", "o")]
    model = fewglot.align({}, tmp_path, pairs={"en": english, "xx": other})
    assert min(model.verdict.measures.values()) > 0.9


def test_model_holds_no_private_string_and_no_sentence(toy, tmp_path):
    secrets = "ana@example.org", "612 345 678", "secretsite.org/ana"
    lines = {
        language: [
            f"{line[:-1]} {secrets[i % 3]}" if i % 9 < 3 else line for i, line in enumerate(side)
        ]
        for language, side in toy.pairs.items()
    }
    seed_words = {"xx": [(toy.nouns[0].en, "bob@example.org"), (toy.nouns[1].en, toy.nouns[1].xx)]}
    fewglot.align({}, tmp_path, pairs=lines, seed_words=seed_words)
    content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    strings = [
        "@example",
        "secretsite",
        '"612"',
        '"345"',
        *(line[:-1] for line in toy.lines["en"] if line.count(" ") > 1),
    ]
    assert [string for string in strings if string.encode() in content] == []


def test_seed_words_add_the_words_and_phrases_that_the_pairs_lack(toy, tmp_path):
    noun = toy.nouns[0]
    seeds = [("Moses", "Musa"), ("burnt offering", "sadaka ya moto"), (noun.en, f"mu{noun.xx}")]
    model = fewglot.align({}, tmp_path, pairs=toy.pairs, seed_words={"xx": seeds})
    sources, targets = zip(*seeds, strict=True)
    assert find_targets(model, sources) == list(targets)
    assert find_targets(model, targets, "xx", "en") == list(sources)
    assert model.lookup(noun.en, "en", "xx")[0].link_count > 0 and model.decisions == []


@pytest.mark.parametrize("template", ["{0}\t{1}", "{1}, {0}"])
def test_word_list_without_a_known_pair_is_read_by_its_spelling(
    toy, pair_model, tmp_path, template
):
    first, second, third = toy.nouns[:3]
    pairs = [(f"{first.en} {second.en}", f"{second.xx} {first.xx}"), (third.en * 2, third.xx * 2)]
    (tmp_path / "list").write_text("\n".join(template.format(*pair) for pair in pairs))
    vocabularies = {name: pair_model.vectors[name].vocabulary for name in ("en", "xx")}
    seeds = read_seed_words({"xx": tmp_path / "list"}, vocabularies, "utf-8")
    assert [(seed.source, seed.target) for seed in seeds] == pairs
    for row in ("ξένος", "чужой"), (pairs[0][0], pairs[1][0]):
        (tmp_path / "list").write_text(template.format(*row), "utf-8")
        with pytest.raises(UserError) as error:
            read_seed_words({"xx": tmp_path / "list"}, vocabularies, "utf-8")
        assert error.value.code == "no_word_pairs"


def test_raw_text_adds_the_words_that_the_pairs_lack(pair, lines, tmp_path):
    rows = [i for i, line in enumerate(lines["en"][:400]) if "boat" not in line]
    pairs = {language: [lines[language][i] for i in rows] for language in pair}
    model = fewglot.align(pair, tmp_path, pairs=pairs, settings={"restarts": 2})
    boat, house = model.lookup(["boat", "house"], "en", "fr", top=1)
    assert (boat.target, boat.link_count, house.target) == ("bateau", 0, "maison")
    assert house.link_count > 0 and model.verdict.worked
    assert {check.code for check in model.verdict.checks} >= {"agreement", "held_out_pairs"}


def test_weak_raw_text_fails_only_the_languages_without_good_pairs(pair_model):
    text_verdict = build_verdict("en", "xx", 0.1, 0.25, None)
    combined = combine_verdicts(pair_model.verdict, text_verdict, ["xx"])
    assert combined.worked and extract_agreements(combined) == {"xx": 0.1}
    assert not combine_verdicts(pair_model.verdict, text_verdict, ["yy"]).worked


def test_pairs_seed_the_mapping_of_vector_files(toy, tmp_path):
    rng = np.random.default_rng(0)
    points, rotation = rng.standard_normal((80, 8)), np.linalg.qr(rng.standard_normal((8, 8))).Q
    files = {language: tmp_path / f"{language}.vec" for language in ("en", "yy")}
    for language, matrix in ("en", points), ("yy", points @ rotation):
        words = (getattr(noun, language) for noun in toy.nouns)
        write_vectors(files[language], zip(words, matrix, strict=True))
    pairs = toy.select_languages("en", "yy")
    model = fewglot.align(files, tmp_path / "model", pairs=pairs, method="procrustes")
    words = [noun.en for noun in toy.nouns[60:]] + ["high priest"]
    assert find_targets(model, words, "en", "yy") == [n.yy for n in toy.nouns[60:]] + ["sesu"]


@pytest.mark.parametrize(
    ("code", "build_options"),
    [
        ("too_few_pairs", lambda lines: {"pairs": {n: lines[n][:15] * 3 for n in ("en", "xx")}}),
        ("conflicting_options", lambda lines: {"pairs": lines, "method": "adversarial"}),
        ("invalid_language_pair", lambda lines: {"pairs": lines}),
        ("invalid_input_type", lambda lines: {"pairs": [("a dog", "un chien")]}),
        (
            "disconnected_languages",
            lambda lines: {
                "pairs": [
                    {"a": lines["en"], "b": lines["xx"]},
                    {"c": lines["en"], "d": lines["yy"]},
                ]
            },
        ),
    ],
)
def test_unusable_pairs_are_refused_before_anything_is_written(toy, tmp_path, code, build_options):
    with pytest.raises(UserError) as error:
        fewglot.align({}, tmp_path / "model", **build_options(toy.lines))
    assert error.value.code == code and not (tmp_path / "model").exists()
