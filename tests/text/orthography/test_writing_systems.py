"""Each kind of writing-system fault, with more than one example where the kind has several."""

from collections import Counter

import pytest

from fewglot.text.orthography import OrthographyProfile, estimate_profile

DEFAULT = OrthographyProfile()
STEMS = [f"{onset}{vowel}{coda}" for onset in "kwt" for vowel in "aeo" for coda in ("n", "r", "la")]
ENGLISH = ["The dog sees the cat.", "A man said: the cat sleeps!", "We like the old town."]


def learn_profile(*lines):
    return estimate_profile(list(lines) * 20)


def format_tokens(profile, line):
    sentences = profile.split_sentences(profile.normalize(line))
    return "‖".join("·".join(profile.tokenize(sentence)) for sentence in sentences)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ka꞉la꞉ ꞊gba", "ka꞉la꞉·꞊gba"),
        ("꞉a, ba꞊.", "꞉a·,·ba꞊·."),
        ("Un hom\xadme joue de la gui\xadtare.", "Un·homme·joue·de·la·guitare·."),
        ("הילד\u200f קורא ספר.\u200f הכלב ישן.", "הילד·קורא·ספר·.‖הכלב·ישן·."),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("ልጁ፡ወደ፡ቤት፡ሄደ።እናቱ፡ምሳ፡ሠራች።", "ልጁ·ወደ·ቤት·ሄደ·።‖እናቱ·ምሳ·ሠራች·።"),
        ("The dog sleeps.The cat eats.", "The·dog·sleeps·.‖The·cat·eats·."),
        ("Кот спит.Пёс ест!Кто там?Никто.", "Кот·спит·.‖Пёс·ест·!‖Кто·там·?‖Никто·."),
        ("It sleeps.A cat eats.", "It·sleeps·.‖A·cat·eats·."),
        ("यह घर है।वह पेड़ है।", "यह·घर·है·।‖वह·पेड़·है·।"),
        ("example.org 3.14 U.S. Army", "example.org·3.14·U.S·.·Army"),
        ("www.Example.com java.util.List St.Louis", "www.Example.com·java.util.List·St.Louis"),
        ("https://a.org/big.Cat?Now ann.Lee@a.org", "https://a.org/big.Cat?Now·ann.Lee@a.org"),
        ("2nd 3D tʰa⁵⁵ 12The", "2nd·3D·tʰa⁵⁵·12The"),
        ("ཁོ སློབ་གྲྭ ལ འགྲོ །", "ཁོ·སློབ་གྲྭ·ལ·འགྲོ·།"),
        ("he said 'go home' to the dogs' owner", "he·said·'·go·home·'·to·the·dogs·'·owner"),
    ],
)
def test_default_profile_tokens(line, expected):
    assert format_tokens(DEFAULT, line) == expected


@pytest.mark.parametrize("control", "\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2069")
def test_bidi_controls_change_no_word_or_sentence(control):
    line = f"{control}הילד{control} {control} קורא ספר.{control} הכלב ישן.{control}"
    assert DEFAULT.normalize(line) == "הילד קורא ספר. הכלב ישן."
    forms = [[line[start:end] for start, end in spans] for spans in DEFAULT.segment_line(line)]
    assert forms == [["הילד", "קורא", "ספר", "."], ["הכלב", "ישן", "."]]


@pytest.mark.parametrize(
    "sentences",
    [
        ["»Der Hund schläft.«", "Die Katze frisst."],
        ["„Der Hund schläft.“", "Die Katze frisst."],
        ["Er schläft.", "»Die Katze frisst.«"],
        ['"Where is the dog?" Mary asked.'],
        ["“Stop!” Mary said.", "He left."],
        ['He asked "Why?"', "She left."],
        ['"Where?"', '"Here."'],
        ["He said, “Say ‘no.’ ”", "She left."],
        ["« Pars ! » dit-il.", "Elle part."],
        ["Πού είναι ο σκύλος;", "Η γάτα κοιμάται."],
        ["Շունը քնում է:", "Կատուն ուտում է:"],
        ["ልጁ ሄደ፡፡", "እናቱ ሠራች፡፡"],
        ["ཁོ འགྲོ །", "ང འགྲོ །"],
        ["ཁོ་འགྲོ། །", "ང་འགྲོ།"],
        ["The dog sleeps; The cat eats: So be it."],
        ["ძაღლს სძინავს.", "კატა NASA-ში ცხოვრობს."],
        ["Dr. Lee met Mrs. Brown and J. Smith, e.g. On 3. Mai.", "It cost 3.50 euros."],
        ["all lower case.", "still split."],
        ["Ua hele.", "ʻIke ia. ʻike."],
    ],
)
def test_sentence_boundaries(sentences):
    assert DEFAULT.split_sentences(" ".join(sentences)) == sentences


def test_a_common_word_after_a_quoted_question_starts_a_sentence():
    assert len(learn_profile(*ENGLISH).split_sentences('"Where?" The cat left.')) == 2


def test_unspaced_sentences_are_joined_without_spaces():
    sentences = ["他说「好。」", "我们去学校！", "走吧。"]
    assert DEFAULT.split_sentences("".join(sentences)) == sentences
    assert DEFAULT.join_sentences(sentences) == "".join(sentences)


@pytest.mark.parametrize(
    ("template", "line", "expected"),
    [
        (
            "Ne {0}:{0}he wa: ne.",
            "Wahatkáhtho ne è:rhar: ne 12:30.",
            "Wahatkáhtho·ne·è:rhar·:·ne·12:30·.",
        ),
        ("Ge !{0} |{0}b ra!", "Khoeb ge !nās |gôaba ra mû!", "Khoeb·ge·!nās·|gôaba·ra·mû·!"),
        ("Ge //{0} #{0}b ra#{0}.", "//Gams ge #oa!", "//Gams·ge·#oa·!"),
        ("Ne +{0} {0}+ {0}+k.", "+ki p+'a+t+, 1 + 2", "+ki·p+'a+t+·,·1·+·2"),
        ("Ri {0}' pa ja.", "Kuwar ri tz'i' pa ja.", "Kuwar·ri·tz'i'·pa·ja·."),
        ("Ri {0}' pa ja.", "Cha 'ri tz'i' pa ja.'", "Cha·'·ri·tz'i'·pa·ja·.·'"),
        ("Ri {0}' pa ja.", "Cha 'ri kan' pa ja' ri wer'.", "Cha·'·ri·kan'·pa·ja·'·ri·wer'·."),
        ("Ri {0}' pa ja.", "Cha 'kan''.", "Cha·'·kan'·'·."),
        ("Ri {0}’ pa ja.", "Cha ‘utz’ ri tz’i’.", "Cha·‘·utz·’·ri·tz’i’·."),
        ("Ka '{0} ma.", "'Ike ka 'īlio.", "'Ike·ka·'īlio·."),
        ("Ka '{0} ma.", "Ua 'kan 'hele ma' ia.", "Ua·'kan·'·hele·ma·'·ia·."),
        ("Ng'{0} {0}ng' ma.", "Nowang' matek.", "Nowang'·matek·."),
    ],
)
def test_marks_are_learned_as_letters(template, line, expected):
    assert format_tokens(estimate_profile(map(template.format, STEMS)), line) == expected


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("Wahatkáhtho ne è:rhar.", "è:rhar"),
        ("Khoeb ge !nās |gôaba ra mû.", "!nās"),
        ("Kuwar ri tz'i' pa ja.", "tz'i'"),
    ],
)
def test_a_repeated_line_is_enough_evidence(line, word):
    assert word in learn_profile(line).tokenize(line)


@pytest.mark.parametrize(
    "template",
    [
        "He said '{0} is {0}er' twice.",
        "She saw ‘{0}’ there.",
        "The {0}s' bowls and the {0}'s boss's.",
        "Voici l'a{0} et a{0} qu'il voit.",
        "A {0}: the end: so {0}:end.",
        "The {0}/end and {0} end! #{0} @{0} *{0}*",
        "See https://a.org/{0}?x={0} and %({0})s, <a x={0}b>.",
    ],
)
def test_punctuation_does_not_become_a_letter(template):
    profile = estimate_profile(map(template.format, STEMS))
    assert profile.initial_letters + profile.medial_letters + profile.final_letters == ""


def test_apostrophe_variants_become_the_most_frequent_spelling():
    profile = learn_profile("ha'u ha’u haʼu haꞌu", "Ha’u ba.")
    assert Counter(profile.tokenize(profile.normalize("ha'u ha’u haʼu haꞌu"))) == {"ha’u": 4}
    assert {profile.fold_case(f"Ha{variant}u") for variant in "'’ʼꞌ`´‘"} == {"ha'u"}


def test_elision_is_split_whatever_apostrophe_is_typed():
    profile = estimate_profile([f"Un a{stem} voit l'a{stem}." for stem in STEMS])
    assert format_tokens(profile, "sur lʼherbe à Hawaiʻi") == "sur·l'·herbe·à·Hawaiʻi"
    line = "sur lʼher\xadbe"
    assert [line[a:b] for a, b in profile.segment_line(line)[0]] == ["sur", "lʼ", "her\xadbe"]


@pytest.mark.parametrize("typed", "'’ʼꞌ")
def test_an_edge_apostrophe_is_respelled_but_quotes_are_not(typed):
    profile = estimate_profile([f"Ri {stem}iꞌ cha ‘pa ja’." for stem in STEMS])
    assert profile.normalize(f"Ri tz{typed}i{typed} pa ja.") == "Ri tzꞌiꞌ pa ja."
    assert profile.normalize(f"Cha 'ri kani{typed} pa ja'.") == "Cha 'ri kaniꞌ pa ja'."
    assert profile.normalize("pa ja’ cha") == "pa ja’ cha"


def test_two_apostrophes_that_contrast_stay_distinct():
    profile = estimate_profile([f"oʻ{stem} gʻ{stem} maʼ{stem}" for stem in STEMS])
    assert profile.normalize("o‘zbek maʼno") == "oʻzbek maʼno"
    assert profile.fold_case("oʻz") != profile.fold_case("oʼz")


def test_an_article_with_a_hyphen_is_a_clitic_but_a_rare_prefix_is_not():
    lines = [f"Ra il-{stem} u {stem}." for stem in STEMS]
    assert estimate_profile(lines).tokenize("Il-kelb t-shirt") == ["Il-", "kelb", "t-shirt"]
    assert estimate_profile(lines + ENGLISH * 100).clitics == {}


def test_unsegmented_tibetan_is_treated_like_thai():
    segmented = learn_profile("ཁོ སློབ་གྲྭ ལ འགྲོ །")
    unsegmented = learn_profile("ཁོ་སློབ་གྲྭ་ལ་འགྲོ།")
    assert not segmented.is_unsegmented("སློབ་གྲྭ", 0)
    assert segmented.find_token_spans("སློབ་གྲྭ") == [(0, "སློབ་གྲྭ")]
    assert unsegmented.is_unsegmented("ཁོ་སློབ་གྲྭ་ལ་འགྲོ")
    assert [token for _, token in unsegmented.find_token_spans("ལ་ང")] == ["ལ", "་", "ང"]
    assert DEFAULT.is_unsegmented("ཁོ་སློབ་གྲྭ་ལ་འགྲོ་" * 2)


@pytest.mark.parametrize(
    "line",
    [
        "ឆ្កែ\u200bឃើញ\u200bឆ្មា។",
        "ឆ្កែ\u200bឃើញ\u200b។",
        "ልጁ፡ወደ፡ቤት፡ሄደ።እናቱ፡ምሳ፡ሠራች።",
        "ka\u200bla\u200bmi.",
    ],
)
def test_output_has_the_word_separator_of_the_corpus(line):
    profile = learn_profile(line)
    sentences = profile.split_sentences(profile.normalize(line))
    assert " " in sentences[0]
    output = profile.join_sentences(profile.detokenize(profile.tokenize(s)) for s in sentences)
    assert profile.restore(output) == line


def test_carried_text_keeps_its_spaces_beside_zero_width_separators():
    profile = learn_profile("ឆ្កែ\u200bឃើញ\u200bឆ្មា។")
    assert profile.restore('ឆ្កែ New York <a t="ក ខ">') == 'ឆ្កែ\u200bNew York <a t="ក ខ">'
    assert learn_profile(*ENGLISH, "a\u200bb").restore("a b") == "a b"


def test_the_parser_sees_the_wordspace_as_typed():
    line = "ልጁ፡ሄደ፡፡እናቱ"
    forms = [[line[start:end] for start, end in spans] for spans in DEFAULT.segment_line(line)]
    assert forms == [["ልጁ", "፡", "ሄደ", "፡፡"], ["እናቱ"]]


def test_verse_numbers_are_split_off():
    line = "12The dog sleeps. ¹³The cat eats."
    profile = learn_profile(line, "The 2nd 3D film.", *ENGLISH)
    assert format_tokens(profile, line) == "12·The·dog·sleeps·.‖¹³·The·cat·eats·."
    assert format_tokens(profile, "2nd 3D tʰa⁵⁵ 7the cat.8A") == "2nd·3D·tʰa⁵⁵·7·the·cat·.‖8·A"
    assert profile.detokenize(profile.tokenize(line)) == line
    assert format_tokens(profile, "3‘Go’ 4during 90's") == "3·‘·Go·’·4·during·90's"
    assert profile.find_first_word(["12", "The"]) == 1
    assert not learn_profile("2nd dog.", "10th cat.", "3D film.", "7Ats 7Ime.").verse_numbers


@pytest.mark.parametrize(
    "line", ["We met Prof. Lind today.", "Vimos a la Sra. Díaz hoy.", "Мы видели проф. Линда тут."]
)
def test_abbreviations_are_learned(line):
    assert len(DEFAULT.split_sentences(line)) == 2
    assert learn_profile(line, *ENGLISH).split_sentences(line) == [line]


def test_the_last_word_of_a_sentence_is_no_abbreviation():
    assert (
        learn_profile(
            "The dog runs. The cat eats.", "We met Tom. The cat eats.", *ENGLISH
        ).abbreviations
        == ()
    )


def test_a_sentence_end_is_learned_from_line_ends():
    profile = learn_profile("यह घर है |", "वह पेड़ है |")
    assert profile.split_sentences("यह घर है | वह पेड़ है |") == ["यह घर है |", "वह पेड़ है |"]


def test_turkic_case_mapping():
    profile = learn_profile("Işık yanıyor.", "Bu ışık güzel.", "İnsan ışık arar.", "Bu insan iyi.")
    assert [profile.fold_case(word) for word in ("Işık", "İnsan", "IRAK")] == [
        "ışık",
        "insan",
        "ırak",
    ]
    assert [profile.capitalize(word) for word in ("insan", "ışık")] == ["İnsan", "Işık"]
    english = learn_profile(*ENGLISH)
    assert (english.fold_case("It"), english.capitalize("it")) == ("it", "It")


@pytest.mark.parametrize(
    ("word", "expected"),
    [("ʻike", "ʻIke"), ("'ike", "'Ike"), ("ꞌike", "ꞌIke"), ("ǃnās", "ǃNās"), ("ǆep", "ǅep")]
    + [(word, word) for word in ("კატა", "2nd", "中a", "")],
)
def test_the_first_cased_letter_is_capitalized(word, expected):
    assert DEFAULT.capitalize(word) == expected
    assert DEFAULT.is_capitalized(expected) == (word != expected)


def test_the_use_of_capitals_is_learned():
    assert learn_profile("ʻIke ka ʻīlio.").starts_with_capital
    assert learn_profile("Ꞌike ka ꞌilio.").capitalize("ꞌike") == "Ꞌike"
    assert not learn_profile("ძაღლს სძინავს.").starts_with_capital
    assert learn_profile(*ENGLISH).capitals_mark_names
    assert not learn_profile("Der Hund sah eine Katze.").capitals_mark_names


@pytest.mark.parametrize(
    "line",
    [
        'Un ami voit (vite), et dit "oui" ou « non » !',
        "¿Qué dice? —¡Dice «no», y: «sí»! ¡Ya!",
        "He said, “ ‘Go.’ ” Then —at last— he left.",
        "all , spaced ( out ) .",
    ],
)
def test_detokenization_has_the_spacing_of_the_corpus(line):
    profile = learn_profile(line)
    assert profile.detokenize(profile.tokenize(line)) == line


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Où est-il ?", " ?"),
        ("It sees…", "…"),
        ("«Go!»", "!"),
        ("<b>Go.</b>", "."),
        ("a &amp;", ""),
    ],
)
def test_the_final_mark_is_found(sentence, expected):
    assert sentence[slice(*DEFAULT.find_final_mark(sentence))] == expected
