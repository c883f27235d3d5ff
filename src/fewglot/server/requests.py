"""Request parsing: JSON or form fields, the API key check, and schema validation."""

import codecs
import secrets
from typing import Any
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import Request

from fewglot.errors import UserError

_MAX_FIELDS = 100


def build_openapi_body(schema: type[BaseModel]) -> dict[str, Any]:
    """Return the OpenAPI request body for `schema`.

    FastAPI can declare JSON or a form, not both.
    """
    media_types = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
    content = {name: {"schema": schema.model_json_schema()} for name in media_types}
    return {"requestBody": {"required": True, "content": content}}


async def parse_request[M: BaseModel](request: Request, schema: type[M], api_key: str | None) -> M:
    """Check `api_key`, if it is set, and return the fields of `request` as a `schema`."""
    try:
        fields = await _read_fields(request)
    except ValueError as error:
        raise UserError(
            f"The request is not JSON or a form in UTF-8 ({error}).", code="malformed_request"
        ) from error
    bearer_token = request.headers.get("authorization", "").removeprefix("Bearer ")
    client_key = str(fields.get("api_key") or bearer_token)
    if api_key and not secrets.compare_digest(client_key.encode(), api_key.encode()):
        raise HTTPException(403, "Invalid API key. Give the server's key as api_key.")
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        details = error.errors()
        reported = next((detail for detail in details if detail["type"] == "too_long"), details[0])
        status = 413 if reported["type"] == "too_long" else 400
        raise HTTPException(status, f"{reported['loc'][0]}: {reported['msg']}.") from error


async def _read_fields(request: Request) -> dict[str, Any]:
    """Return the fields of a JSON, multipart or URL-encoded request, or raise `ValueError`."""
    text = (await request.body()).removeprefix(codecs.BOM_UTF8).decode()
    content_type = request.headers.get("content-type", "").lower()
    if content_type.startswith("multipart/"):
        return dict(await request.form(max_files=0, max_fields=_MAX_FIELDS))
    if text.startswith("{") or (text and "json" in content_type):
        if not isinstance(fields := from_json(text), dict):
            raise ValueError("the JSON value is not an object")
        return fields
    query_string = f"{request.url.query}&{text}"
    return dict(parse_qsl(query_string, True, errors="strict", max_num_fields=_MAX_FIELDS))
