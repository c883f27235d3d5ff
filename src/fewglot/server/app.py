"""The ASGI application: pages, dictionary and parser routes, and error handlers."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import HTMLResponse, PlainTextResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from fewglot.errors import UserError
from fewglot.pages.rendering import render_template
from fewglot.pages.trees import CONFIDENCE_THRESHOLD, render_trees
from fewglot.parse.streams import sort_by_confidence
from fewglot.server import schemas, translation
from fewglot.server.batching import MAX_QUEUED_REQUESTS, QueueFullError
from fewglot.server.middleware import MAX_REQUEST_BYTES, SecurityMiddleware, build_error_response
from fewglot.server.registry import ModelRegistry
from fewglot.server.requests import build_openapi_body, parse_request
from fewglot.server.schemas import (
    FullDictionaryRequest,
    LookupRequest,
    LookupResponse,
    ParseRequest,
    ParseResponse,
)

_MAX_DRAWN_TREES = 100
_FULL_DICTIONARY_JOB_SIZE = 500_000
"""The size in characters that a `/dictionary` request counts for in the queue."""
_DESCRIPTION = (
    "A request is JSON or a form, in UTF-8. An error is JSON with the field error, and the status "
    f"400 for an invalid request, 403 for a wrong API key, 413 for over {MAX_REQUEST_BYTES:,} "
    f"bytes, or 429 while {MAX_QUEUED_REQUESTS} requests wait for the same model."
)


def create_app(
    registry: ModelRegistry, api_key: str | None, allowed_hosts: frozenset[str] | None
) -> SecurityMiddleware:
    """Return the ASGI application that serves the models of `registry`.

    Requests must carry `api_key`, and a Host header in `allowed_hosts`. None disables either check.
    """
    app = FastAPI(
        title="fewglot",
        version=version("fewglot"),
        description=_DESCRIPTION,
        docs_url=None,  # FastAPI's own pages load their scripts from the internet
        redoc_url=None,
        responses={"4XX": {"model": schemas.ErrorResponse, "description": "An error"}},
    )
    app.include_router(translation.build_router(registry, api_key))
    app.include_router(_build_router(registry, api_key))
    app.mount("/page", StaticFiles(packages=[("fewglot.server", "page")]))

    @app.get("/", include_in_schema=False)
    async def get_workbench_page() -> HTMLResponse:
        return HTMLResponse(
            render_template(
                "workbench.html",
                confidence_threshold=CONFIDENCE_THRESHOLD,
                max_drawn_trees=_MAX_DRAWN_TREES,
            )
        )

    @app.get("/docs", include_in_schema=False)
    async def get_api_page() -> HTMLResponse:
        return HTMLResponse(render_template("api.html", api=app.openapi()))

    for error_type in (UserError, QueueFullError, HTTPException, ClientDisconnect):
        app.add_exception_handler(error_type, _handle_user_error)
    return SecurityMiddleware(app, allowed_hosts)


def _build_router(registry: ModelRegistry, api_key: str | None) -> APIRouter:
    # A route's `name` determines its operation id in OpenAPI, which generated clients rely on.
    router = APIRouter()

    @router.post("/lookup", name="lookup", openapi_extra=build_openapi_body(LookupRequest))
    async def look_up_words(request: Request) -> LookupResponse:
        """Look words up in an alignment's dictionary."""
        body = await parse_request(request, LookupRequest, api_key)
        served = registry.find_by_direction("alignment", body.model, body.source, body.target)
        return await served.batcher.submit_job(
            "lookup",
            lambda batch: [_look_up_entries(served.model, queued) for queued in batch],
            body,
            len(body.q),
        )

    @router.post(
        "/dictionary",
        name="dictionary",
        openapi_extra=build_openapi_body(FullDictionaryRequest),
        response_class=PlainTextResponse,
    )
    async def get_full_dictionary(request: Request) -> str:
        """Return the whole dictionary as tab-separated text, as `fewglot lookup` writes it."""
        body = await parse_request(request, FullDictionaryRequest, api_key)
        served = registry.find_by_direction("alignment", body.model, body.source, body.target)

        def format_entries(_: object) -> list[str]:
            entries = served.model.stream(None, body.source, body.target, top=body.top)
            return ["".join(entry.format_row() for entry in entries)]

        return await served.batcher.submit_job(
            body, format_entries, None, _FULL_DICTIONARY_JOB_SIZE
        )

    @router.post(
        "/parse",
        name="parse",
        openapi_extra=build_openapi_body(ParseRequest),
        response_model_exclude_none=True,
    )
    async def parse_text(request: Request) -> ParseResponse:
        """Parse raw text or CoNLL-U."""
        body = await parse_request(request, ParseRequest, api_key)
        served = registry.find_parser(body.model, body.language)
        options = body.language, body.keep_heads, body.confidence
        return await served.batcher.submit_job(
            options, lambda batch: _parse_requests(served.model, batch), body, len(body.q)
        )

    @router.get("/models", name="models")
    async def list_models(request: Request) -> list[schemas.ModelInfo]:
        """List the models that this server has loaded."""
        await parse_request(request, schemas.ApiRequest, api_key)
        return [served.info for served in registry.models.values()]

    return router


def _look_up_entries(model: Any, body: LookupRequest) -> LookupResponse:
    fields = {"entries": model.lookup(body.q, body.source, body.target, top=body.top)}
    if isinstance(body.q, str):
        fields["suggestions"] = model.suggest(body.q, body.source)
        if body.neighbours:
            fields["neighbours"] = model.neighbours(body.q, body.source, count=body.neighbours)
    return LookupResponse.model_validate(fields, from_attributes=True)


def _parse_requests(model: Any, requests: Sequence[ParseRequest]) -> list[ParseResponse]:
    """Parse `requests` in one batch. They must have the same language and parser options."""
    first_request, responses = requests[0], []
    options = {"keep_heads": first_request.keep_heads, "confidence": first_request.confidence}
    parses = model.parse_each([body.q for body in requests], first_request.language, **options)
    for body, sentences in zip(requests, parses, strict=True):
        ordered = list(sort_by_confidence(sentences)) if body.least_certain_first else sentences
        trees = [
            schemas.TreeSchema.model_validate(sentence, from_attributes=True)
            for sentence in ordered
            if len(sentence)
        ]
        drawing = render_trees(ordered[:_MAX_DRAWN_TREES]) if body.draw else None
        responses.append(
            ParseResponse(conllu="".join(map(str, ordered)), sentences=trees, drawing=drawing)
        )
    return responses


async def _handle_user_error(_: Request, error: Exception) -> Response:
    if isinstance(error, QueueFullError):
        return build_error_response(
            429, "Too many requests are waiting for this model. Try again shortly."
        )
    if isinstance(error, HTTPException):
        return build_error_response(error.status_code, error.detail)
    return build_error_response(400, str(error))
