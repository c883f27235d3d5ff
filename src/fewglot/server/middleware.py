"""ASGI middleware: Host and Origin checks, the request size limit, and security headers."""

from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 500_000
_TOO_LARGE_MESSAGE = (
    f"The request is over the limit of {MAX_REQUEST_BYTES:,} bytes. "
    "Send it in parts, or give the file to the fewglot command."
)
_SECURITY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
        b"frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@dataclass
class SecurityMiddleware:
    """Rejects DNS rebinding, cross-site requests and oversized bodies before `app` sees them."""

    app: ASGIApp
    allowed_hosts: frozenset[str] | None
    """The accepted names in the Host header. None accepts any host and any origin."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, received_bytes = Headers(scope=scope), 0

        async def receive_with_size_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            if (
                received_bytes := received_bytes + len(message.get("body", b""))
            ) > MAX_REQUEST_BYTES:
                raise HTTPException(413, _TOO_LARGE_MESSAGE)
            return message

        async def send_with_security_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        responder = self._check_headers(headers) or self.app
        await responder(scope, receive_with_size_limit, send_with_security_headers)

    def _check_headers(self, headers: Headers) -> JSONResponse | None:
        """Return an error response if `headers` are not acceptable, and otherwise None."""
        host = headers.get("host", "").lower()
        hostname, _, port = host.rpartition(":")
        if self.allowed_hosts and (hostname if port.isdigit() else host) not in self.allowed_hosts:
            return build_error_response(
                400, "The Host header must name this machine, such as localhost."
            )
        # Against CSRF: a form on any web site could otherwise use a server that has no API key.
        origin = headers.get("origin", "").lower()
        is_cross_origin = origin.startswith(("http", "null")) and origin.partition("://")[2] != host
        if self.allowed_hosts and is_cross_origin:
            return build_error_response(403, "Other web sites may not use this server.")
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return build_error_response(413, _TOO_LARGE_MESSAGE)
        return None


def build_error_response(status: int, message: str) -> JSONResponse:
    """Return a JSON response with the HTTP `status`, and `message` in the field `error`."""
    return JSONResponse({"error": message}, status, {"Retry-After": "1"} if status == 429 else None)
