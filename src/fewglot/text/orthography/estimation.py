"""Learning an `OrthographyProfile` from a sample of a corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

import regex

from fewglot.text.orthography.casing import (
    CaseMapping,
    compute_capital_fraction,
    get_initial,
    is_lower_case,
)
from fewglot.text.orthography.characters import APOSTROPHES, QUOTES, TSHEGS
from fewglot.text.orthography.clitics import estimate_clitics, find_clitics
from fewglot.text.orthography.letter_estimation import LetterEstimator
from fewglot.text.orthography.overrides import apply_overrides, build_clitic_table
from fewglot.text.orthography.profile import OrthographyProfile
from fewglot.text.orthography.protected_spans import mask_verbatim_text
from fewglot.text.orthography.separators import estimate_separator
from fewglot.text.orthography.spacing import (
    SpacingModel,
    estimate_attachments,
    estimate_exceptions,
    find_spaces,
)
from fewglot.text.orthography.tokenizer import VERSE_NUMBER
from fewglot.text.privacy import find_private_spans, is_private, is_unsegmented_sentence

SAMPLE_LINE_COUNT = 30_000
SAMPLE_CHARACTER_COUNT = 2_000_000
_SPACING_TOKEN_COUNT = 250_000
_CAPITALS_WORD_COUNT = 400
_MAX_NAME_FRACTION = 0.17
_COMMON_WORD_COUNT = 200
_MIN_DOTLESS_I_FRACTION = 0.02
_MIN_QUOTE_COUNT = 3
_MIN_SENTENCE_END_FRACTION = 0.3
_MIN_VERSE_LINE_FRACTION = 0.05
_MAX_SEGMENTED_SYLLABLES = 3
_MIN_ABBREVIATION_COUNT = 3
_MIN_ABBREVIATION_STOP_FRACTION = 0.9
_ABBREVIATION_SIGNIFICANCE = 0.01

_WORD = regex.compile(r"(?<!\w)[\p{L}\p{M}]++(?:['’-][\p{L}\p{M}]++)*+")
_QUOTATION = regex.compile(
    rf"(?=[{QUOTES}])(?<![^ \p{{Ps}}\p{{Pd}}])(.)"
    rf"(?:[^{QUOTES}]++|(?<=\w)['’](?=\w)){{1,20}}+([{QUOTES}])(?!\w)"
)
_FINAL_MARK = regex.compile(r"(?V1)[[\p{Po}\p{Sm}]--[\p{STerm},;:\"'…،؛、，；：፡\u0f0b-\u0f12]]")
_ATTACHED_NUMBER = regex.compile(
    rf"(?=\p{{N}})(?<=^|[\p{{STerm}}\p{{Pf}}\"] ?)({VERSE_NUMBER})"
    r"([\p{L}\p{M}]{2,}+)(?!\p{N})"
)
_TIBETAN_RUN = regex.compile(rf"[\u0f40-\u0fbc][\u0f40-\u0fbc{TSHEGS}]*+")
_WORD_WITH_STOP = regex.compile(
    r"(?r)(?<![\w.'’-])([\p{L}\p{M}]{1,6})\.(?= ([\p{L}\p{M}]{1,30}|\d|[(\"“«])|[^\w.]{0,3}$)"
)


def take_sample(lines: Iterator[str]) -> list[str]:
    """Consume and return as many `lines` as `estimate_profile` needs."""
    sample, character_count = [], 0
    for line in lines:
        sample.append(line)
        character_count += len(line)
        if len(sample) >= SAMPLE_LINE_COUNT or character_count >= SAMPLE_CHARACTER_COUNT:
            break
    return sample


def estimate_profile(
    lines: Iterable[str], overrides: Mapping[str, object] | None = None, *, prefix: str = ""
) -> OrthographyProfile:
    """Return the profile of the corpus whose first `lines` are given.

    `lines` must still have their U+200B. `overrides` and `prefix` are as for `apply_overrides`;
    they hold during estimation, so that clitics and spacing fit the corrected tokens.
    """

    def update_profile(base: OrthographyProfile, **fields: object) -> OrthographyProfile:
        return apply_overrides(base.replace_fields(**fields), overrides or {}, prefix=prefix)

    raw_lines = take_sample(iter(lines))
    profile = update_profile(OrthographyProfile(), **estimate_separator(raw_lines)._asdict())
    unspelled = OrthographyProfile(word_separator=profile.word_separator)
    clean_lines = list(filter(None, map(unspelled.normalize, raw_lines)))
    # The profile is saved with the model, so its word lists are made without private text.
    masked_lines = [mask_verbatim_text(_remove_private_text(line)) for line in clean_lines]
    letters = LetterEstimator(masked_lines)
    text = " ".join(masked_lines)
    words: Counter[str] = Counter()
    for chunk, count in Counter(text.split(" ")).items():
        for word in [chunk] if chunk.isalpha() else _WORD.findall(chunk):
            words[word] += count
    profile = update_profile(
        profile,
        **letters.estimate_fields(),
        quotes=_estimate_quotes(masked_lines),
        case_mapping=_estimate_case_mapping(words),
        unsegmented_tibetan=_is_tibetan_unsegmented(text),
        verse_numbers=_has_verse_numbers(masked_lines, words),
    )
    apostrophe_words = letters.find_apostrophe_words(
        has_initial=any(mark in APOSTROPHES for mark in profile.initial_letters),
        has_final=any(mark in APOSTROPHES for mark in profile.final_letters),
    )
    profile = update_profile(
        profile,
        apostrophe_words=tuple(filter(_is_public_word, apostrophe_words)),
        common_words=_find_common_words(words, profile),
        sentence_ends=_estimate_sentence_ends(masked_lines, profile.final_letters),
        abbreviations=_estimate_abbreviations(masked_lines, words, profile),
    )
    sentences_by_line = [profile.split_sentences(profile.normalize(line)) for line in clean_lines]
    sentences = [profile.split_words(sentence) for sentence in chain(*sentences_by_line)]
    clitics = estimate_clitics(
        _count_folded_words(sentences, profile),
        has_apostrophe_letter=profile.apostrophe.isalpha() or bool(profile.apostrophe_words),
    )
    profile = update_profile(profile, clitics=build_clitic_table(clitics))
    # Spacing is learned on whole lines, which also have the gaps between sentences.
    stride = 1 + sum(map(len, sentences)) // _SPACING_TOKEN_COUNT
    spacing_lines = list(map(profile.normalize, clean_lines[::stride]))
    texts = list(map(profile.tokenize, spacing_lines))
    spaces = list(map(find_spaces, spacing_lines, texts, strict=True))
    marks = estimate_attachments(texts, spaces)
    model = SpacingModel(marks, profile.clitics, {}, profile.fold_case)
    return update_profile(
        profile,
        marks=marks,
        spacing_exceptions=estimate_exceptions(model, texts, spaces),
        **_estimate_capitals(list(map(profile.detach_clitics, sentences)), profile),
    )


def estimate_legacy_profile(sentences: Sequence[str]) -> OrthographyProfile:
    """Return the profile that model formats 1 to 4 learn from clean `sentences`, to resume one."""
    profile = OrthographyProfile.from_legacy_writing({})
    texts = list(map(profile.split_words, sentences))
    clitics = find_clitics(_count_folded_words(texts, profile))
    profile = profile.replace_fields(clitics=build_clitic_table(clitics))
    texts = list(map(profile.detach_clitics, texts))
    marks = estimate_attachments(
        texts, list(map(find_spaces, sentences, texts, strict=True)), profile.fold_case
    )
    return profile.replace_fields(marks=marks, **_estimate_capitals(texts, profile))


def _remove_private_text(line: str) -> str:
    """Return `line` with the number 0 in place of each address and telephone number."""
    for start, end in reversed(find_private_spans(line)):
        line = f"{line[:start]}0{line[end:]}"
    return line


def _is_public_word(word: str) -> bool:
    return not (is_private(word) or is_unsegmented_sentence(word))


def _count_folded_words(texts: Iterable[list[str]], profile: OrthographyProfile) -> Counter[str]:
    counts: Counter[str] = Counter()
    for token, count in Counter(chain.from_iterable(texts)).items():
        counts[profile.fold_case(token)] += count
    return counts


def _estimate_capitals(texts: Sequence[list[str]], profile: OrthographyProfile) -> dict[str, bool]:
    first_words: list[str] = []
    inner_words: Counter[str] = Counter()
    for tokens in texts:
        index = profile.find_first_word(tokens)
        first_words += tokens[index : index + 1]
        inner_words.update(tokens[index + 1 :])
    frequent_words = [word for word, _ in inner_words.most_common(_CAPITALS_WORD_COUNT)]
    first_fraction = compute_capital_fraction(map(profile.get_initial, first_words))
    inner_fraction = compute_capital_fraction(map(profile.get_initial, frequent_words))
    return {
        "starts_with_capital": first_fraction > 0.5,
        "capitals_mark_names": inner_fraction < _MAX_NAME_FRACTION,
    }


def _find_common_words(words: Counter[str], profile: OrthographyProfile) -> tuple[str, ...]:
    frequent = (
        word for word, _ in words.most_common(2 * _COMMON_WORD_COUNT) if _is_public_word(word)
    )
    common_words = tuple(
        profile.fold_case(word)
        for word in frequent
        if len(word) == 1
        or (word == word.lower() and words[word] >= words[profile.capitalize(word)] / 4)
    )[:_COMMON_WORD_COUNT]
    # Sorted, because ties in order of first occurrence would leak sentences of a small corpus.
    return tuple(sorted(common_words))


def _estimate_case_mapping(words: Counter[str]) -> CaseMapping:
    if sum("ı" in word for word in words) >= max(1, _MIN_DOTLESS_I_FRACTION * len(words)):
        # Some orthographies use ı for a tone or a vowel and still pair I with i.
        stems = [word[1:] for word in words if word[0] == "I"]
        votes = sum((f"ı{stem}" in words) - (f"i{stem}" in words) for stem in stems)
        if votes + sum("İ" in word for word in words) >= 0:
            return "turkic"
    saltillo_votes = sum(
        count if word[0] == "Ꞌ" else -count
        for word, count in words.items()
        if word[0] == "Ꞌ" or (word[0] == "ꞌ" and word[1:2].isupper())
    )
    return "saltillo" if saltillo_votes > 0 else "standard"


def _estimate_quotes(lines: Sequence[str]) -> tuple[str, ...]:
    counts = Counter(map("".join, chain.from_iterable(map(_QUOTATION.findall, lines))))
    pairs: list[str] = []
    for pair, count in counts.most_common():
        # A rarer pair that reuses a mark comes from nested or unclosed quotations.
        if count >= _MIN_QUOTE_COUNT and not set(pair) & set("".join(pairs)):
            pairs.append(pair)
    return tuple(pairs)


def _estimate_sentence_ends(lines: Sequence[str], final_letters: str) -> str:
    counts = Counter(line[-1] for line in lines)
    minimum = max(_MIN_QUOTE_COUNT, _MIN_SENTENCE_END_FRACTION * len(lines))
    return "".join(
        mark
        for mark, count in sorted(counts.items())
        if count >= minimum and _FINAL_MARK.match(mark) and mark not in final_letters
    )


def _is_tibetan_unsegmented(text: str) -> bool:
    runs = _TIBETAN_RUN.findall(text) if TSHEGS[0] in text else []
    syllable_count = sum(run.rstrip(TSHEGS).count(TSHEGS[0]) + 1 for run in runs)
    return syllable_count > _MAX_SEGMENTED_SYLLABLES * len(runs)


def _has_verse_numbers(lines: Sequence[str], words: Counter[str]) -> bool:
    attached = Counter(chain.from_iterable(map(_ATTACHED_NUMBER.findall, lines)))
    numbers: Counter[str] = Counter()
    for (number, word), count in attached.items():
        # `nd` and `th` are neither capitalised nor words of their own.
        is_free = len(word) > 2 and word in words
        if is_free or (get_initial(word).isupper() and not word.isupper()):
            numbers[number] += count
    # One or two distinct digits are letters, as `7` is for the glottal stop.
    is_counting = len(numbers) > 4 or (len(numbers) > 1 and max(map(len, numbers)) > 1)
    return is_counting and numbers.total() >= _MIN_VERSE_LINE_FRACTION * len(lines)


def _estimate_abbreviations(
    lines: Sequence[str], words: Counter[str], profile: OrthographyProfile
) -> tuple[str, ...]:
    """Return short words that nearly always have a full stop, yet hardly ever end a line."""
    occurrences = Counter(chain.from_iterable(map(_WORD_WITH_STOP.findall, lines)))
    line_starts = {match[0] for line in lines if (match := _WORD.search(line))}
    inner, final, before_sentence = Counter[str](), Counter[str](), Counter[str]()
    for (word, next_word), count in occurrences.items():
        (inner if next_word else final)[word] += count
        if next_word and not is_lower_case(next_word[0]) and next_word[0].isalpha():
            lower_case = profile.convert_to_lower_case(next_word)
            # A name may start a line too, so that is no evidence against a title.
            starts_lines = next_word in line_starts and not word.istitle()
            before_sentence[word] += count * (
                starts_lines or (lower_case != next_word and lower_case in words)
            )
    inner_probability = inner.total() / max(1, inner.total() + final.total())
    return tuple(
        word
        for word, count in sorted(inner.items())
        if count >= max(_MIN_ABBREVIATION_COUNT, _MIN_ABBREVIATION_STOP_FRACTION * words[word])
        and inner_probability**count < _ABBREVIATION_SIGNIFICANCE
        and 2 * before_sentence[word] <= count
        and (len(word) <= 4 or word.istitle() or is_lower_case(word[0]))
    )
