"""The translation routes, compatible with the LibreTranslate API."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from fastapi import APIRouter, HTTPException, Request

from fewglot.data.language_detection import detect_language
from fewglot.formats.text import split_lines
from fewglot.server.html_documents import HtmlDocument
from fewglot.server.middleware import MAX_REQUEST_BYTES
from fewglot.server.registry import ModelRegistry
from fewglot.server.requests import build_openapi_body, parse_request
from fewglot.server.schemas import (
    ApiRequest,
    DetectedLanguage,
    DetectRequest,
    LanguageInfo,
    TranslateRequest,
    TranslateResponse,
)
from fewglot.translate import DEFAULT_BEAM_SIZE
from fewglot.translate.drafts.result import Draft, Flag, join_drafts
lazy from fewglot.translate.translator import Translator

_MAX_REQUEST_COST = MAX_REQUEST_BYTES * DEFAULT_BEAM_SIZE
"""The limit on a request's character count times its beam size."""
_LOSS_FLAGS = {Flag.MISSING_NEGATION, Flag.MISSING_NUMBER, Flag.MISSING_NAME, Flag.MISSING_TERM}
"""Returned even if the request does not ask for flags."""


class _Options(NamedTuple):
    """What requests must have in common to share a model call."""

    source: str
    target: str
    beam_size: int
    is_html: bool
    terms: tuple[tuple[str, str], ...]
    has_confidence: bool


class _PlainDocument(NamedTuple):
    """Plain text, with the interface of `HtmlDocument`."""

    lines: list[str]

    def render_translation(self, outputs: Iterator[str]) -> str:
        return "\n".join(outputs)


def build_router(registry: ModelRegistry, api_key: str | None) -> APIRouter:
    """Return the routes for the translators of `registry`, protected by `api_key` if it is set."""
    # A route's `name` determines its operation id in OpenAPI, which generated clients rely on.
    router = APIRouter()

    def detect_source_language(text: str, model_name: str | None) -> DetectedLanguage:
        translators = reversed(registry.filter_by_kind("translator", model_name))
        vocabularies = {
            code: codec.vocabulary
            for served in translators
            for code, codec in served.model.codecs.items()
        }
        language, known_fraction = detect_language(text, vocabularies)
        return DetectedLanguage(language=language, confidence=round(100 * known_fraction, 1))

    async def translate_texts(texts: list[str], source: str, body: TranslateRequest) -> list[Draft]:
        translators = registry.filter_by_kind("translator", body.model)
        if source == body.target and any(source in served.info.languages for served in translators):
            return [Draft(text, confidence=1) for text in texts]
        served = registry.find_by_direction("translator", body.model, source, body.target)
        if (character_count := sum(map(len, texts))) * body.beam > _MAX_REQUEST_COST:
            max_characters = _MAX_REQUEST_COST // body.beam
            raise HTTPException(
                413,
                f"With beam={body.beam}, a request may have at most {max_characters:,} characters.",
            )
        size = (character_count + len(texts)) * max(1, body.beam // DEFAULT_BEAM_SIZE)
        terms = tuple(
            (term, text)
            for term, value in (body.terms or {}).items()
            for text in ([value] if isinstance(value, str) else value)
        )
        options = _Options(
            source, body.target, body.beam, body.format == "html", terms, body.confidence
        )
        handler = partial(_translate_requests, served.model, options)
        return await served.batcher.submit_job(options, handler, texts, size)

    @router.post(
        "/translate",
        name="translate",
        openapi_extra=build_openapi_body(TranslateRequest),
        response_model_exclude_none=True,
    )
    async def handle_translate(request: Request) -> TranslateResponse:
        """Translate text. Compatible with LibreTranslate."""
        body = await parse_request(request, TranslateRequest, api_key)
        is_list = isinstance(body.q, list)
        texts = body.q if isinstance(body.q, list) else [body.q]
        detected = None
        if body.source == "auto":
            detected = detect_source_language(" ".join(texts), body.model)
        drafts = await translate_texts(texts, detected.language if detected else body.source, body)
        fields = _describe_drafts(drafts, body.confidence)
        return TranslateResponse(
            **{name: values if is_list else values[0] for name, values in fields.items()},
            detectedLanguage=[detected] * len(texts) if detected and is_list else detected,
            alternatives=[[] for _ in texts if is_list] if body.alternatives else None,
        )

    @router.post("/detect", name="detect", openapi_extra=build_openapi_body(DetectRequest))
    async def handle_detect(request: Request) -> list[DetectedLanguage]:
        """Detect which of the translators' languages a text is in, from its first words."""
        body = await parse_request(request, DetectRequest, api_key)
        return [detect_source_language(body.q, None)]

    @router.get("/languages", name="languages")
    @router.post("/languages", include_in_schema=False)
    async def list_languages(request: Request) -> list[LanguageInfo]:
        """List the languages of the translators."""
        await parse_request(request, ApiRequest, api_key)
        targets: dict[str, list[str]] = {}
        for served in registry.models.values():
            if served.info.kind != "translator":
                continue
            for code, codes in served.info.targets.items():
                targets[code] = list(dict.fromkeys(targets.get(code, []) + codes))
        return [
            LanguageInfo(code=code, name=code, targets=codes) for code, codes in targets.items()
        ]

    return router


def _describe_drafts(drafts: Sequence[Draft], has_confidence: bool) -> dict[str, list[Any]]:
    """Return the fields of a `TranslateResponse`, each with one value for each of `drafts`."""
    fields: dict[str, list[Any]] = {"translatedText": [draft.text for draft in drafts]}
    if has_confidence or any(_LOSS_FLAGS.intersection(draft.flagged_words) for draft in drafts):
        fields["flags"] = [list(draft.flags) for draft in drafts]
        fields["flaggedWords"] = [draft.flagged_words for draft in drafts]
    if has_confidence:
        fields["confidence"] = [round(draft.confidence or 0, 3) for draft in drafts]
        fields["doubtfulWords"] = [list(draft.doubtful_words) for draft in drafts]
    return fields


def _translate_requests(
    model: Translator, options: _Options, requests: Sequence[list[str]]
) -> list[list[Draft]]:
    """Return the drafts of each of `requests`, a list of texts, from one model call."""
    is_legacy = any(codec.orthography.is_legacy for codec in model.codecs.values())
    parse_html = partial(HtmlDocument, keeps_inline_tags=not is_legacy)
    parsed_requests: list[list[HtmlDocument | _PlainDocument]] = [
        [
            parse_html(text) if options.is_html else _PlainDocument(split_lines(text))
            for text in texts
        ]
        for texts in requests
    ]
    drafts = model.stream_drafts(
        chain.from_iterable(document.lines for document in chain(*parsed_requests)),
        options.source,
        options.target,
        beam=options.beam_size,
        terms=options.terms or None,
        confidence=options.has_confidence,
    )

    def render_document(document: HtmlDocument | _PlainDocument) -> Draft:
        parts = list(islice(drafts, len(document.lines)))
        return join_drafts(document.render_translation(part.text for part in parts), parts)

    return [list(map(render_document, documents)) for documents in parsed_requests]
