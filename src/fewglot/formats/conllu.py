"""A validating CoNLL-U reader. `str(sentence)` writes a sentence back unchanged."""

import re
from collections.abc import Iterable, Iterator

from fewglot.data.sentence import BLANK, HEAD, ID, Sentence
from fewglot.errors import UserError

MAX_SENTENCE_WORDS = 2_000

_COLUMN_COUNT = 10
_NUMBER = re.compile(r"[0-9]{1,9}")
_NON_WORD_ID = re.compile(r"[0-9]+[-.][0-9]+")  # a multiword token, or an empty node


def read_conllu(lines: Iterable[str], name: str, *, trees: bool = True) -> Iterator[Sentence]:
    """Yield the sentences in `lines`. `name` identifies the input in errors.

    Without `trees`, the columns from HEAD on are ignored and set to blank.
    """
    words: list[list[str]] = []
    non_word_lines: list[tuple[int, str]] = []
    line_numbers: list[int] = []

    def build_sentence() -> Sentence:
        sentence = Sentence(words, non_word_lines, min(line_numbers, default=0))
        _check_heads(sentence, name, line_numbers)
        return sentence

    for line_number, raw_line in enumerate(lines, start=1):
        line = raw_line.rstrip(" \t\r\n")
        if not line.strip():
            if words:  # a detached comment belongs to the next sentence
                yield build_sentence()
                words, non_word_lines, line_numbers = [], [], []
        elif line.startswith("#") or _NON_WORD_ID.fullmatch(
            (word := _split_columns(line, name, line_number))[ID]
        ):
            non_word_lines.append((len(words), line))
        else:
            _check_id(word[ID], len(words), name, line_number)
            words.append(word if trees else [*word[:HEAD], *[BLANK] * (_COLUMN_COUNT - HEAD)])
            line_numbers.append(line_number)
    if words or non_word_lines:
        yield build_sentence()


def _split_columns(line: str, name: str, line_number: int) -> list[str]:
    columns = line.split("\t")
    if len(columns) != _COLUMN_COUNT:
        uses_spaces = len(columns) < _COLUMN_COUNT <= len(line.split())
        cause = "spaces where tabs belong" if uses_spaces else f"{len(columns)} columns"
        raise UserError(
            f"the line has {cause}. CoNLL-U has ten columns with tabs between them, and _ in an "
            "empty one.",
            code="invalid_columns",
            path=name,
            line=line_number,
        )
    if "" in columns:
        raise UserError(
            f"column {columns.index('') + 1} is empty. Put _ there.",
            code="empty_column",
            path=name,
            line=line_number,
        )
    return columns


def _check_id(word_id: str, word_count: int, name: str, line_number: int) -> None:
    if word_id == "1" and word_count:
        code = "missing_sentence_break"
        message = "the IDs start again. Put a blank line between sentences."
    elif word_id != str(word_count + 1):
        code = "invalid_word_id"
        message = f"the ID is '{word_id[:20]}', where {word_count + 1} is expected."
    elif word_count == MAX_SENTENCE_WORDS:
        code = "sentence_too_long"
        message = f"the sentence is over the limit of {MAX_SENTENCE_WORDS:,} words. Split it."
    else:
        return
    raise UserError(message, code=code, path=name, line=line_number)


def _check_heads(sentence: Sentence, name: str, line_numbers: list[int]) -> None:
    for word, line_number in zip(sentence.words, line_numbers, strict=True):
        head = word[HEAD]
        if head != BLANK and not (_NUMBER.fullmatch(head) and int(head) <= len(sentence)):
            raise UserError(
                f"head {head[:20]} is outside this {len(sentence)}-word sentence. Give a word's "
                "ID, 0 for the root, or _.",
                code="invalid_head",
                path=name,
                line=line_number,
            )
    reached_from = [0] * (len(sentence) + 1)
    for start in range(1, len(sentence) + 1):
        node = start
        while node > 0 and not reached_from[node]:
            reached_from[node], node = start, sentence.heads[node - 1]
        if node > 0 and reached_from[node] == start:
            raise UserError(
                f"the heads form a cycle through word {node}. Correct one of them, or set it to _.",
                code="head_cycle",
                path=name,
                line=line_numbers[node - 1],
            )
