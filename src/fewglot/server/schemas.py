"""Request and response schemas. Those for translation are compatible with LibreTranslate.

Field docstrings appear on the API page, so they are written for users.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import from_json

from fewglot.storage.metadata import ModelKind
from fewglot.translate import DEFAULT_BEAM_SIZE, MAX_BEAM_SIZE
from fewglot.translate.drafts.result import Flag

MAX_TEXTS, MAX_WORDS, MAX_TOP, MAX_NEIGHBOURS = 10_000, 1_000, 100, 30
MAX_TERMS = 10_000


def _parse_json_string(value: object) -> object:
    """A form field is a string, so it holds an object as JSON."""
    return from_json(value or "null") if isinstance(value, str) else value


_Terms = Annotated[dict[str, str | list[str]], Field(max_length=MAX_TERMS)]


class ApiSchema(BaseModel):
    """The base of all schemas: immutable, with field docstrings as descriptions."""

    model_config = ConfigDict(use_attribute_docstrings=True, frozen=True)


class ApiRequest(ApiSchema):
    """The fields that every request accepts."""

    api_key: str | None = None
    """Required if the server has an API key. The header `Authorization: Bearer KEY` also works."""


class ModelRequest(ApiRequest):
    """A request that may select a model."""

    model: str | None = None
    """A name from /models. By default, the first model that supports the languages."""


class DetectRequest(ApiRequest):
    """A request to /detect."""

    q: str
    """The text."""


class TranslateRequest(ModelRequest):
    """A request to /translate."""

    q: str | Annotated[list[str], Field(max_length=MAX_TEXTS)]
    """A text, or in JSON a list of texts. Line breaks are preserved."""
    source: str
    """The language of the text, or auto to detect it."""
    target: str
    """The language to translate into."""
    format: Literal["text", "html"] = "text"
    """With html, the text between the tags is translated."""
    beam: int = Field(default=DEFAULT_BEAM_SIZE, ge=1, le=MAX_BEAM_SIZE)
    """The beam size: the number of hypotheses in beam search."""
    terms: Annotated[_Terms | None, BeforeValidator(_parse_json_string)] = None
    """Key terms that the translation follows: an object from term to rendering or renderings."""
    confidence: bool = False
    """Also return confidence, flags, flaggedWords and doubtfulWords."""
    alternatives: int = 0
    """Accepted for compatibility with LibreTranslate. No alternatives are returned."""


class DictionaryRequest(ModelRequest):
    """The fields that /lookup and /dictionary have in common."""

    source: str
    """The language of the words."""
    target: str
    """The language of the translations."""
    top: int = Field(default=5, ge=1, le=MAX_TOP)
    """The number of translations for each word."""


class FullDictionaryRequest(DictionaryRequest):
    """A request to /dictionary."""

    top: int = Field(default=5, ge=1, le=10)
    """The number of translations for each word."""


class LookupRequest(DictionaryRequest):
    """A request to /lookup."""

    q: str | Annotated[list[str], Field(max_length=MAX_WORDS)]
    """A word, or in JSON a list of words."""
    neighbours: int = Field(default=0, ge=0, le=MAX_NEIGHBOURS)
    """For a single word: the number of nearest neighbours to return in each language."""


class ParseRequest(ModelRequest):
    """A request to /parse."""

    q: str
    """Raw text or CoNLL-U."""
    language: str | None = None
    """The language of the text. Required for a parser on aligned vectors."""
    keep_heads: bool = False
    """Keep the heads, relations and tags that are filled in."""
    confidence: bool = False
    """Add ArcConfidence to the MISC column."""
    least_certain_first: bool = False
    """Sort the sentences by their mean confidence."""
    draw: bool = False
    """Also return the first trees as HTML, as the web page shows them."""


class ErrorResponse(ApiSchema):
    """The body of every error response."""

    error: str
    """The cause of the error, and how to fix it."""


class LanguageInfo(ApiSchema):
    """A language that the translators support."""

    code: str
    """The name that the language was given in training."""
    name: str
    """The same as code."""
    targets: list[str]
    """The languages that it can be translated into."""


class DetectedLanguage(ApiSchema):
    """The result of language detection."""

    language: str
    """The most likely of the translators' languages."""
    confidence: float
    """The percentage of the text's words that are in that language's vocabulary."""


class TranslateResponse(ApiSchema):
    """The response of /translate."""

    translatedText: str | list[str]
    """The translation, or a list of translations if q was a list."""
    confidence: float | list[float] | None = None
    """Only if requested: each text's expected chrF against a human translation, from 0 to 1."""
    flags: list[Flag] | list[list[Flag]] | None = None
    """Reasons to check each text. Only with confidence, or if one is a serious omission."""
    flaggedWords: dict[Flag, list[str]] | list[dict[Flag, list[str]]] | None = None
    """Along with flags: for each flag, the source words that it is about."""
    doubtfulWords: list[str] | list[list[str]] | None = None
    """Only with confidence: the words of each translation that are most likely wrong."""
    detectedLanguage: DetectedLanguage | list[DetectedLanguage] | None = None
    """Only if source was auto: the language and confidence, as from /detect."""
    alternatives: list[list[str]] | None = None
    """Only if alternatives were requested. Always empty."""


class EntrySchema(ApiSchema):
    """A dictionary entry."""

    source: str
    """The word that was looked up."""
    target: str
    """A translation."""
    score: float
    """The confidence, from 0 to 1."""


class NeighbourSchema(ApiSchema):
    """A nearest neighbour in the shared vector space."""

    word: str
    """The word, in its usual spelling."""
    language: str
    """The language of the word."""
    similarity: float
    """The cosine similarity to the word that was looked up."""
    x: float
    """The horizontal position on a two-dimensional map of these words, from -1 to 1."""
    y: float
    """The vertical position, from -1 to 1."""


class LookupResponse(ApiSchema):
    """The response of /lookup."""

    entries: list[EntrySchema]
    """The translations of each word, best first. An unknown word has none."""
    suggestions: list[str] = []
    """For a single word: other words with the same beginning, ignoring diacritics and case."""
    neighbours: list[NeighbourSchema] = []
    """The word itself, then its neighbours."""


class TreeSchema(ApiSchema):
    """A dependency tree, with one item per word in each list."""

    forms: list[str]
    """The words."""
    tags: list[str]
    """The universal part-of-speech tags (UPOS)."""
    heads: list[int]
    """The number of each word's head. Words count from 1, and 0 is the root."""
    labels: list[str]
    """The dependency relations."""
    confidences: list[float]
    """For each word, the probability that its head and universal relation are correct."""


class ParseResponse(ApiSchema):
    """The response of /parse."""

    conllu: str
    """The trees in CoNLL-U, as `fewglot parse` writes them."""
    sentences: list[TreeSchema]
    """The same trees, as lists."""
    drawing: str | None = None
    """Only if draw was set: the first trees as HTML."""


class ModelInfo(ApiSchema):
    """A model that the server has loaded."""

    name: str
    """The name of the model's directory."""
    kind: ModelKind
    """alignment, translator or parser."""
    languages: list[str]
    """The languages of its training text, trees or vectors."""
    targets: dict[str, list[str]]
    """For each language, those that it can be translated into."""
    needs_language: bool
    """Whether it is a parser that requires the field language."""
    worked: bool
    """Whether the verdict of its training run was that it worked."""
