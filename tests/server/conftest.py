"""A real server in a subprocess, on loopback, with a model of each kind."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


class HttpResponse(NamedTuple):
    status: int
    body: bytes
    headers: dict

    @property
    def json(self):
        return json.loads(self.body)


class ServerProcess(NamedTuple):
    url: str
    process: subprocess.Popen

    def open_connection(self):
        return HTTPConnection("127.0.0.1", int(self.url.rpartition(":")[2]), timeout=60)

    def send_request(self, method, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection = self.open_connection()
        connection.request(method, path, body, headers)
        with connection.getresponse() as response:
            result = HttpResponse(response.status, response.read(), dict(response.headers))
        connection.close()
        return result

    def post_json(self, path, **fields):
        return self.send_request("POST", path, json.dumps(fields), Content_Type="application/json")


@pytest.fixture(scope="session")
def start_server():
    """A context manager that runs `fewglot serve` with the given arguments and environment."""

    @contextmanager
    def run_server(*arguments, **environment):
        command = [sys.executable, "-m", "fewglot", "serve", *map(str, arguments), "--port", "0"]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=os.environ | environment, **options) as process:
            try:
                url = process.stdout.readline().strip()
                assert url.startswith("http://"), process.stderr.read()
                yield ServerProcess(url, process)
            finally:
                process.terminate()
            assert "Traceback" not in process.stderr.read()

    return run_server


@pytest.fixture(scope="session")
def model_directories():
    return {kind: FIXTURES / "format-4" / kind for kind in ("translator", "alignment", "parser")}


@pytest.fixture(scope="session")
def server(start_server, model_directories):
    with start_server(
        *model_directories.values(), FIXTURES / "format-3" / "fine-tuned", "--device", "cpu"
    ) as running_server:
        yield running_server
