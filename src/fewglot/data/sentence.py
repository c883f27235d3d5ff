"""A sentence with its CoNLL-U annotation columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from fewglot.text.tokenization import normalize_line

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
BLANK = "_"
NO_HEAD = -1
_TEXT_COMMENT = re.compile(r"# *text *=")
_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+\t")
_MULTIWORD_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})\t")


@dataclass(frozen=True)
class MultiwordToken:
    """A surface token that contains several syntactic words, such as `du` for `de le`."""

    form: str
    """Normalized like `Sentence.forms`."""
    start_index: int
    """The index of its first word in `Sentence.words`."""
    word_count: int
    misc: str = BLANK
    """The MISC column, which has the token's `SpaceAfter`."""


@dataclass(frozen=True)
class Sentence:
    """One sentence. `str(sentence)` is its CoNLL-U, including the final blank line."""

    words: list[list[str]]
    """The ten columns of each word."""
    non_word_lines: list[tuple[int, str]]
    """Comments, multiword tokens and empty nodes, each with the number of words before it."""
    line_number: int = 0
    """The line of the first word in the source file."""
    confidences: list[float] | None = None
    """After parsing: for each word, the probability that its head and relation are correct."""

    @cached_property
    def forms(self) -> list[str]:
        """The FORM of each word, normalized to NFC and plain spaces."""
        return [normalize_line(word[FORM]) for word in self.words]

    @property
    def lemmas(self) -> list[str]:
        """The LEMMA of each word, normalized like `forms`. `_` is unannotated."""
        return [normalize_line(word[LEMMA]) for word in self.words]

    @property
    def tags(self) -> list[str]:
        """The UPOS of each word."""
        return [word[UPOS] for word in self.words]

    @property
    def features(self) -> list[dict[str, str]]:
        """The FEATS of each word, by name. Several values stay joined, as in `Acc,Dat`."""
        return [_parse_features(word[FEATS]) for word in self.words]

    @cached_property
    def heads(self) -> list[int]:
        """The HEAD of each word: 0 is the root, and -1 is unannotated."""
        return [NO_HEAD if word[HEAD] == BLANK else int(word[HEAD]) for word in self.words]

    @property
    def labels(self) -> list[str]:
        """The DEPREL of each word."""
        return [word[DEPREL] for word in self.words]

    @property
    def multiword_tokens(self) -> list[MultiwordToken]:
        """The multiword tokens in `non_word_lines`, which retains each line verbatim."""
        tokens = []
        for index, line in self.non_word_lines:
            if id_range := _MULTIWORD_RANGE.match(line):
                columns = line.split("\t")
                word_count = int(id_range[2]) - int(id_range[1]) + 1
                form = normalize_line(columns[FORM])
                tokens.append(MultiwordToken(form, index, word_count, columns[MISC]))
        return tokens

    @property
    def text(self) -> str:
        """The `# text` comment, or else the surface tokens with their `SpaceAfter`."""
        for _, line in self.non_word_lines:
            if _TEXT_COMMENT.match(line):
                return normalize_line(line.partition("=")[2])
        multiword_tokens = {token.start_index: token for token in self.multiword_tokens}
        parts, index = [], 0
        while index < len(self):
            token = multiword_tokens.get(index) or MultiwordToken(
                self.forms[index], index, 1, self.words[index][MISC]
            )
            parts.append(token.form if "SpaceAfter=No" in token.misc else f"{token.form} ")
            index += max(1, token.word_count)
        return "".join(parts).rstrip(" ")

    @property
    def text_without_spaces(self) -> str:
        """The text without spaces, which does not depend on the tokenization."""
        return self.text.replace(" ", "")

    def replace_columns(self, columns: Mapping[int, Sequence[str]]) -> Self:
        """Return a copy with `columns`, which maps a column index to one value per word."""
        words = [word.copy() for word in self.words]
        for column, values in columns.items():
            for word, value in zip(words, values, strict=True):
                word[column] = value
        return replace(self, words=words)

    def reset_enhanced_graph(self, *, copy_basic_tree: bool = False) -> Self:
        """Return a copy without empty nodes, and with DEPS blank.

        With `copy_basic_tree`, DEPS repeats HEAD and DEPREL instead.
        """
        deps = [f"{word[HEAD]}:{word[DEPREL]}" if copy_basic_tree else BLANK for word in self.words]
        non_word_lines = [
            (index, line) for index, line in self.non_word_lines if not _EMPTY_NODE.match(line)
        ]
        return replace(self.replace_columns({DEPS: deps}), non_word_lines=non_word_lines)

    def __len__(self) -> int:
        return len(self.words)

    def __str__(self) -> str:
        lines = ["\t".join(word) for word in self.words]
        for index, line in reversed(self.non_word_lines):
            lines.insert(index, line)
        return "\n".join([*lines, "", ""])


def strip_relation_subtype(label: str) -> str:
    """Return the universal relation of `label`: `nmod` for `nmod:poss`."""
    return label.partition(":")[0]


def _parse_features(column: str) -> dict[str, str]:
    """Split the FEATS `column`. It is not validated: an item without `=` gets an empty value."""
    items = (item.partition("=") for item in column.split("|") if item not in ("", BLANK))
    return {name: value for name, _, value in items}
