"""Dictionaries, translators and parsers for languages that have little data."""

# The imports are lazy, so that importing the package does not import PyTorch.
from fewglot.errors import UserError
lazy from fewglot.api.alignment import align
lazy from fewglot.api.conversion import convert
lazy from fewglot.api.embedding import embed
lazy from fewglot.api.finetuning import finetune
lazy from fewglot.api.models import load
lazy from fewglot.api.parsing import train_parser
lazy from fewglot.api.translation import train_translator
lazy from fewglot.data.sentence import Sentence
lazy from fewglot.dictionary.alignment import Alignment, Entry
lazy from fewglot.dictionary.decisions import Decision
lazy from fewglot.formats.rewriting.translation import FileTranslation
lazy from fewglot.parse.parser import Parser
lazy from fewglot.survey import Survey, check
lazy from fewglot.translate.drafts.result import Draft
lazy from fewglot.translate.translator import Translator
lazy from fewglot.verdict import Verdict

__all__ = [
    "Alignment",
    "Decision",
    "Draft",
    "Entry",
    "FileTranslation",
    "Parser",
    "Sentence",
    "Survey",
    "Translator",
    "UserError",
    "Verdict",
    "align",
    "check",
    "convert",
    "embed",
    "finetune",
    "load",
    "train_parser",
    "train_translator",
]


def __dir__() -> list[str]:
    return __all__
