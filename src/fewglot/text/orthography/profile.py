"""The orthography of one language, and every text operation that depends on it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import AfterValidator, BaseModel, Field, ValidationInfo, model_validator

from fewglot.text.orthography import casing, separators
from fewglot.text.orthography.apostrophes import ApostropheRules
from fewglot.text.orthography.casing import CaseMapping
from fewglot.text.orthography.characters import APOSTROPHES, ETHIOPIC_WORDSPACE, IGNORABLE, TSHEGS
from fewglot.text.orthography.clitics import CliticSplitter
from fewglot.text.orthography.protected_spans import find_protected_spans, is_protected
from fewglot.text.orthography.sentences import (
    WIDE_FINAL_STOP,
    SentenceSplitter,
    find_legacy_boundaries,
)
from fewglot.text.orthography.separators import WordSeparator
from fewglot.text.orthography.spacing import Attachment, SpacingModel
from fewglot.text.orthography.tokenizer import (
    LEGACY_TOKEN_PATTERN,
    VERSE_NUMBER,
    compile_token_pattern,
)
from fewglot.text.tokenization import UNSPACED_SCRIPTS, is_punctuation, normalize_line

LEGACY_VERSION = 1
_MAX_TIBETAN_SYLLABLES = 6
_VERSE_NUMBER = regex.compile(VERSE_NUMBER)
_VISIBLE_MARKS = regex.compile(r"[\p{P}\p{S}ʼʻꞌꞋ]*")
_VERBATIM_TOKEN = regex.compile(r"://|^www\.|^~?/.*/|.@.*\.")


def _validate_marks(marks: str) -> str:
    if not _VISIBLE_MARKS.fullmatch(marks):
        raise ValueError("only punctuation marks and symbols are allowed")
    return marks


def _validate_letters(marks: str) -> str:
    if "." in marks or "," in marks:
        raise ValueError("the full stop and the comma cannot be letters")
    return _validate_marks(marks)


def _validate_apostrophes(marks: str) -> str:
    if marks.strip(APOSTROPHES):
        raise ValueError(f"only these apostrophes are allowed: {' '.join(APOSTROPHES)}")
    return marks


_Marks = Annotated[str, AfterValidator(_validate_marks)]
_Letters = Annotated[str, AfterValidator(_validate_letters)]
_Apostrophes = Annotated[str, AfterValidator(_validate_apostrophes)]
_Word = Annotated[str, Field(min_length=1)]


class OrthographyProfile(BaseModel, frozen=True, extra="forbid"):
    """How one language is written. The defaults need no corpus.

    Text enters through `normalize` and leaves through `restore`. Every other method, except
    `segment_line`, takes and returns normalized text, in which U+0020 separates words.
    """

    version: Literal[1, 2] = 2
    """Version 1 is the tokenization of model formats 1 to 4."""
    initial_letters: _Letters = ""
    """Marks that are letters at the start of a word, such as `!` in `!nās`."""
    medial_letters: _Letters = ""
    """Marks that are letters inside a word. Apostrophes and hyphens always join there."""
    final_letters: _Letters = ""
    apostrophe: Annotated[_Apostrophes, Field(max_length=1)] = ""
    """The corpus's most frequent apostrophe inside words, or "" if it has none."""
    apostrophe_variants: _Apostrophes = APOSTROPHES
    """Characters that count as the same letter as `apostrophe`."""
    apostrophe_words: tuple[_Word, ...] = ()
    """Frequent folded words that start or end with the apostrophe, which is then no quote."""
    word_separator: WordSeparator = " "
    separator_blocks: tuple[Annotated[int, Field(ge=0, le=0x10FF80)], ...] = ()
    """First code points of the 128-character blocks whose words `word_separator` separates."""
    separator_marks: str = ""
    """Marks that have `word_separator` beside them, and no space."""
    unsegmented_tibetan: bool = False
    """Whether Tibetan script has no spaces between words, so that it is treated like Thai."""
    sentence_ends: _Marks = ""
    """Marks that end a sentence, beside those that do in every profile."""
    abbreviations: tuple[_Word, ...] = ()
    """Words whose full stop ends no sentence, without that stop."""
    quotes: tuple[Annotated[_Marks, Field(min_length=2, max_length=2)], ...] = ()
    """Pairs of an opening and a closing quote mark, most frequent first."""
    case_mapping: CaseMapping = "standard"
    verse_numbers: bool = False
    """Whether a number may be attached to the first word of a verse, as in `12The`."""
    common_words: tuple[_Word, ...] = ()
    """Frequent folded words that are no names: single letters, and words in lower case."""
    clitics: dict[_Word, Attachment] = {}
    """Folded forms such as `l'` and `'s`, which attach to many words that also occur alone."""
    marks: dict[str, Attachment] = {}
    spacing_exceptions: dict[str, bool] = {}
    """By context (see `SpacingModel`), whether a gap has a space, where `marks` mispredicts it."""
    starts_with_capital: bool = False
    capitals_mark_names: bool = False
    """False where many common words have a capital, as German nouns do."""

    @model_validator(mode="before")
    @classmethod
    def _set_legacy_version(cls, fields: Any, info: ValidationInfo) -> Any:
        """Formats 1 to 4 saved no version."""
        is_saved = info.mode == "json" and isinstance(fields, dict)
        return {"version": LEGACY_VERSION} | fields if is_saved else fields

    @classmethod
    def from_legacy_writing(cls, writing: Mapping[str, Any]) -> Self:
        """Return the profile of an older model, from the saved fields of its `writing`."""
        return cls.model_validate({**writing, "version": LEGACY_VERSION})

    @property
    def is_legacy(self) -> bool:
        """Whether this is the tokenization of model formats 1 to 4."""
        return self.version == LEGACY_VERSION

    def replace_fields(self, **changes: object) -> Self:
        """Return a validated copy with `changes`. `model_copy` would keep stale patterns."""
        return self.model_validate(self.model_dump() | changes)

    def normalize(self, line: str) -> str:
        """Return a raw or clean `line` in NFC, with single spaces and the corpus's apostrophe.

        Soft hyphens and bidi controls are removed, and word separators become spaces.
        """
        if self.version == LEGACY_VERSION:
            return normalize_line(line)
        if line.isascii():
            return self._apostrophes.respell_variants(" ".join(line.split()))
        line = IGNORABLE.sub("", line)
        if ETHIOPIC_WORDSPACE in line:
            line = separators.replace_wordspaces(line, self.word_separator)
        return self._apostrophes.respell_variants(normalize_line(line))

    def restore(self, text: str) -> str:
        """Return normalized `text` with the corpus's word separator between its words."""
        if self.word_separator == " ":
            return text
        return separators.insert_separators(text, self._gap_pattern, self.word_separator)

    def split_sentences(self, line: str) -> list[str]:
        """Return the sentences of a normalized `line`. In doubt two sentences stay together."""
        if self.version == LEGACY_VERSION:
            boundaries = find_legacy_boundaries(line)
        else:
            boundaries = self._sentence_splitter.find_boundaries(line)
        sentences, start = [], 0
        for end in boundaries:
            sentences.append(line[start:end].rstrip(" "))
            start = end
        if start < len(line):
            sentences.append(line[start:])
        return sentences

    def join_sentences(self, sentences: Iterable[str]) -> str:
        """Return `sentences` as one line, spaced as the corpus spaces its sentence ends."""
        parts = (s if self._needs_no_space_after(s) else f"{s} " for s in sentences)
        return "".join(parts).removesuffix(" ")

    def find_final_mark(self, sentence: str) -> tuple[int, int]:
        """Return the span of the stops or ellipsis that end `sentence`, with any space before.

        Closing quotes, brackets and tags may follow it. Without such a mark the span is empty.
        """
        return self._sentence_splitter.find_final_mark(sentence)

    def split_words(self, sentence: str) -> list[str]:
        """Return the tokens of a normalized `sentence`, with clitics still attached."""
        return self._find_tokens(sentence, self._token_pattern)

    def tokenize(self, sentence: str) -> list[str]:
        """Return the tokens of a normalized `sentence`. They hold all of it but the spaces."""
        return self.detach_clitics(self.split_words(sentence))

    def split_chunks(self, sentence: str) -> list[str]:
        """Return parts of `sentence` whose `tokenize_chunk` results concatenate to its tokens.

        Most chunks are what stands between two spaces, so a caller can cache their tokens.
        """
        if self.version != LEGACY_VERSION and find_protected_spans(sentence):
            return self._split_at_quotes(sentence)
        if not self._apostrophes.can_be_quote:
            return sentence.split(" ")
        return " ".join(self._split_at_quotes(sentence)).split(" ")

    def tokenize_chunk(self, chunk: str) -> list[str]:
        """Return the tokens of one `chunk` from `split_chunks`."""
        return self.detach_clitics(self._token_pattern.findall(chunk))

    def find_token_spans(self, sentence: str) -> list[tuple[int, str]]:
        """Return (offset, token) for `split_words`, with one token a character in unspaced text."""
        tokens = self.split_words(sentence)
        if not sentence.isascii() and self._unspaced_character.search(sentence):
            tokens = list(chain.from_iterable(map(self._split_unspaced, tokens)))
        spans, offset = [], 0
        for token in tokens:
            offset = sentence.index(token, offset)
            spans.append((offset, token))
            offset += len(token)
        return spans

    def segment_line(
        self, line: str, clitic_splitter: CliticSplitter | None = None
    ) -> list[list[tuple[int, int]]]:
        """Return, for each sentence of a clean `line`, the (start, end) of each token in `line`.

        `line` is not normalized, so the spans hold the user's own characters. Only spaces, and
        soft hyphens and bidi controls outside words, are in no span. `clitic_splitter` replaces
        the profile's clitics. Braces are tokens of their own, as in treebanks.
        """
        offsets: Sequence[int] = range(len(line))
        if self.version != LEGACY_VERSION and IGNORABLE.search(line):
            offsets = _find_significant_offsets(line)
            line = "".join(line[offset] for offset in offsets)
        line = self._apostrophes.respell_variants(line)
        sentences, start = [], 0
        for sentence in self.split_sentences(line):
            spans = []
            words = self._find_tokens(sentence, self._treebank_token_pattern)
            for token in self.detach_clitics(words, clitic_splitter):
                start = line.index(token, start)
                spans.append((offsets[start], offsets[start + len(token) - 1] + 1))
                start += len(token)
            sentences.append(spans)
        return sentences

    def detokenize(self, tokens: Sequence[str], spaces: Sequence[bool] | None = None) -> str:
        """Return `tokens` as normalized text.

        `spaces` says for each token whether a space precedes it, as `find_spaces` gives it.
        Without it, the spacing rules of the corpus decide.
        """
        if spaces is None:
            spaces = self._predict_spaces(tokens)
        pairs = zip(tokens, spaces, strict=True)
        return "".join(f" {token}" if has_space else token for token, has_space in pairs)

    def fold_case(self, token: str) -> str:
        """Return the key under which spellings of `token` count as one word, at the same length.

        The key has no capitals, and U+0027 for each variant of the apostrophe.
        """
        if token.isascii() and self.case_mapping != "turkic" and "`" not in token:
            return token.lower()
        key = casing.convert_to_lower_case(token, self.case_mapping)
        if self.version == LEGACY_VERSION or len(key) == 1:  # a lone variant is a quote mark
            return key.replace("’", "'")
        return self._apostrophe_pattern.sub("'", key)

    def convert_to_lower_case(self, text: str) -> str:
        """Return `text` in lower case."""
        return casing.convert_to_lower_case(text, self.case_mapping)

    def capitalize(self, text: str) -> str:
        """Return `text` with the capital that it has at the start of a sentence."""
        if self.version == LEGACY_VERSION:
            return text[:1].title() + text[1:]
        return casing.capitalize_initial(text, self.case_mapping)

    def get_initial(self, word: str) -> str:
        """Return the character of `word` that carries its capital, if it has one."""
        return word[:1] if self.version == LEGACY_VERSION else casing.get_initial(word)

    def is_capitalized(self, word: str) -> bool:
        """Return whether `word` has the case of a name or of the first word of a sentence."""
        return word.istitle() if self.version == LEGACY_VERSION else casing.is_capitalized(word)

    def find_first_word(self, tokens: Sequence[str]) -> int:
        """Return the index of the token that has the sentence's capital, or `len(tokens)`."""
        for index, token in enumerate(tokens):
            is_tag = token[0] == "<" and self.version != LEGACY_VERSION and is_protected(token)
            is_verse_number = self.verse_numbers and _VERSE_NUMBER.fullmatch(token)
            if not (is_punctuation(token) or is_tag or is_verse_number):
                return index
        return len(tokens)

    def is_unsegmented(self, token: str, max_word_length: int = 8) -> bool:
        """Return whether `token` is in an unspaced script and longer than `max_word_length`."""
        if token.isascii() or len(token) <= max_word_length:
            return False
        if self._unspaced_character.search(token):
            return True
        return self.version != LEGACY_VERSION and token.count(TSHEGS[0]) > _MAX_TIBETAN_SYLLABLES

    def space_out(self, text: str) -> str:
        """Return `text` with spaces around each character of a script that has no spaces."""
        return self._unspaced_character.sub(r" \g<0> ", text)

    def detach_clitics(
        self, tokens: list[str], splitter: CliticSplitter | None = None
    ) -> list[str]:
        """Return `tokens` split at the profile's clitics, or at those of `splitter`."""
        split_tokens = (splitter or self._clitic_splitter).split_tokens
        parts = split_tokens(tokens)
        if len(parts) == len(tokens) or self.version == LEGACY_VERSION:
            return parts
        text = "".join(tokens)
        if not any(character in text for character in "<{/@") and "www." not in text:
            return parts
        return [
            part
            for token in tokens
            for part in (
                [token]
                if token.isalpha() or is_protected(token) or _VERBATIM_TOKEN.search(token[:300])
                else split_tokens([token])
            )
        ]

    def _find_tokens(self, sentence: str, pattern: regex.Pattern[str]) -> list[str]:
        tokens: list[str] = []
        for part in self._split_at_quotes(sentence):
            tokens += pattern.findall(part)
        return tokens

    def _split_at_quotes(self, sentence: str) -> list[str]:
        """Return `sentence` in parts, with each paired single quote as a part of its own."""
        rules = self._apostrophes
        if not rules.can_be_quote or not (quotes := rules.find_paired_quotes(sentence)):
            return [sentence]
        cuts = [0, *(offset + side for offset in quotes for side in (0, 1)), len(sentence)]
        return [sentence[start:end] for start, end in pairwise(cuts)]

    def _split_unspaced(self, token: str) -> list[str]:
        if token.isascii() or "/" in token or not self._unspaced_character.search(token):
            return [token]
        if self.version != LEGACY_VERSION and is_protected(token):
            return [token]
        parts: list[str] = self._token_pattern.findall(self.space_out(token))
        return parts

    def _predict_spaces(self, tokens: Sequence[str]) -> list[bool]:
        spaces = self._spacing_model.predict_spaces(tokens)
        for index, token in enumerate(tokens[:-1] if self.verse_numbers else ()):
            if not _VERSE_NUMBER.fullmatch(token):
                continue
            starts_clause = index == 0 or is_punctuation(tokens[index - 1])
            attached = token + tokens[index + 1]
            if (starts_clause or not token.isdecimal()) and len(self.split_words(attached)) > 1:
                spaces[index + 1] &= is_punctuation(tokens[index + 1])
        return spaces

    def _needs_no_space_after(self, sentence: str) -> bool:
        if " " not in sentence and WIDE_FINAL_STOP.match(sentence):
            return True
        if self.version == LEGACY_VERSION or sentence[-1:].isascii():
            return False
        # ASCII stops and closing quotes are followed by a space even if a corpus omits it.
        start, end = self.find_final_mark(sentence)
        is_stop = start < end == len(sentence) and sentence[-1] != "…"
        return is_stop and self.marks.get(sentence[-1]) in ("both", "right")

    @cached_property
    def _token_pattern(self) -> regex.Pattern[str]:
        return self._compile_token_pattern(splits_braces=False)

    @cached_property
    def _treebank_token_pattern(self) -> regex.Pattern[str]:
        return self._compile_token_pattern(splits_braces=True)

    def _compile_token_pattern(self, *, splits_braces: bool) -> regex.Pattern[str]:
        if self.version == LEGACY_VERSION:
            return LEGACY_TOKEN_PATTERN
        verse_words = self.common_words if self.verse_numbers else None
        letters = self.initial_letters, self.medial_letters, self.final_letters
        # U+02BC and U+A78C are letters in Unicode, and need no rule.
        initial, medial, final = ("".join(m for m in marks if not m.isalpha()) for marks in letters)
        return compile_token_pattern(
            initial, medial, final, verse_words, splits_braces=splits_braces
        )

    @cached_property
    def _apostrophes(self) -> ApostropheRules:
        return ApostropheRules(
            apostrophe=self.apostrophe,
            variants=self.apostrophe_variants,
            initial_letters=self.initial_letters,
            final_letters=self.final_letters,
            known_words=self.apostrophe_words,
            quotes=self.quotes,
            fold_case=self.fold_case,
        )

    @cached_property
    def _apostrophe_pattern(self) -> regex.Pattern[str]:
        return regex.compile(f"['{self.apostrophe}{self.apostrophe_variants}]")

    @cached_property
    def _sentence_splitter(self) -> SentenceSplitter:
        return SentenceSplitter(
            sentence_ends=self.sentence_ends,
            letters=self.medial_letters,
            abbreviations=self.abbreviations,
            quotes=self.quotes,
            common_words=self.common_words,
            has_verse_numbers=self.verse_numbers,
            fold_case=self.fold_case,
        )

    @cached_property
    def _clitic_splitter(self) -> CliticSplitter:
        proclitics = [clitic for clitic, side in self.clitics.items() if side == "right"]
        enclitics = [clitic for clitic, side in self.clitics.items() if side == "left"]
        return CliticSplitter(proclitics, enclitics, self.fold_case)

    @cached_property
    def _spacing_model(self) -> SpacingModel:
        return SpacingModel(
            self.marks,
            self.clitics,
            self.spacing_exceptions,
            self.fold_case,
            is_legacy=self.version == LEGACY_VERSION,
        )

    @cached_property
    def _gap_pattern(self) -> regex.Pattern[str]:
        return separators.compile_gap_pattern(
            separators.SeparatorUsage(
                self.word_separator, self.separator_blocks, self.separator_marks
            )
        )

    @cached_property
    def _unspaced_character(self) -> regex.Pattern[str]:
        tibetan = r"\u0f0b\u0f0c\u0f40-\u0fbc" if self.unsegmented_tibetan else ""
        return regex.compile(f"[{UNSPACED_SCRIPTS}{tibetan}]")


LEGACY_PROFILE = OrthographyProfile(version=1)
"""The tokenization of model formats 1 to 4, without anything learned from a corpus."""
DEFAULT_PROFILE = OrthographyProfile()
"""The profile of a language that has no corpus."""


def _find_significant_offsets(line: str) -> list[int]:
    """Return the offsets of `line` that remain without ignorable characters and doubled spaces."""
    ignorable = {match.start() for match in IGNORABLE.finditer(line)}
    offsets: list[int] = []
    for offset, character in enumerate(line):
        is_extra_space = character == " " and (not offsets or line[offsets[-1]] == " ")
        if offset not in ignorable and not is_extra_space:
            offsets.append(offset)
    return offsets[:-1] if offsets and line[offsets[-1]] == " " else offsets
