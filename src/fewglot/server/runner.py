"""Binds the listening socket and runs the application under uvicorn."""

import ipaddress
import logging
import os
import socket
from collections.abc import Callable, Sequence

import uvicorn

from fewglot.config import FilePath
from fewglot.errors import UserError, format_option
from fewglot.server.app import create_app
from fewglot.server.registry import ModelRegistry
from fewglot.translate import EngineName

_MAX_CONNECTIONS = 512
_SHUTDOWN_TIMEOUT_SECONDS = 20
_LOOPBACK_NAMES = "localhost", "127.0.0.1", "[::1]"


def run_server(
    directories: Sequence[FilePath],
    host: str,
    port: int,
    api_key: str | None,
    device: str,
    engine: EngineName,
    on_ready: Callable[[str], None],
) -> None:
    """Serve the models in `directories` on `host` and `port` until interrupted.

    `api_key` is required unless `host` is a loopback address. `device` and `engine` are passed to
    `load`. `on_ready` is called with the URL once the server accepts connections.
    """
    if not directories:
        raise UserError(
            "Give one or more model directories, or universal for the packaged parser.",
            code="missing_model",
        )
    # oneDNN caches a kernel per batch shape. At the default capacity, that takes a gigabyte.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "128")
    with _bind_socket(host, port) as listener:
        address, port = listener.getsockname()[:2]
        is_loopback = ipaddress.ip_address(address).is_loopback
        if not is_loopback and not api_key:
            raise UserError(
                f"Other machines can reach {host}, so the server needs an API key. "
                f"Set FEWGLOT_API_KEY, or give {format_option('api_key')}.",
                code="missing_api_key",
                parameter="api_key",
            )
        url_host = f"[{host}]" if ":" in host else host
        allowed_hosts = frozenset([url_host.lower(), *_LOOPBACK_NAMES]) if is_loopback else None
        config = uvicorn.Config(
            create_app(ModelRegistry(directories, device, engine), api_key, allowed_hosts),
            http="h11",  # limits the size of headers
            ws="none",
            lifespan="off",
            log_level="error",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
            limit_concurrency=_MAX_CONNECTIONS,
        )
        # From here on, warnings would quote the clients' text.
        logging.getLogger("fewglot").setLevel(logging.ERROR)
        listener.listen()
        on_ready(f"http://{url_host}:{port}")
        uvicorn.Server(config).run([listener])


def _bind_socket(host: str, port: int) -> socket.socket:
    try:
        if not 0 <= port < 2**16:
            raise OSError("the port must be between 0 and 65535")
        family, socket_type, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        # asyncio sets TCP_NODELAY only if the socket's protocol is explicitly TCP.
        listener = socket.socket(family, socket_type, protocol)
        if hasattr(socket, "SO_REUSEPORT"):  # on Windows, SO_REUSEADDR would share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"Cannot listen on {host}, port {port} ({error}). "
            f"Give another {format_option('port')} or {format_option('host')}.",
            code="cannot_listen",
        ) from error
    return listener
