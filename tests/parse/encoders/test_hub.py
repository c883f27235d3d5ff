"""Downloading and caching encoders, against a mock of the Hugging Face hub on loopback."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from huggingface_hub import _tree_cache, constants

from fewglot import UserError
from fewglot.parse.encoders.hub import fetch_snapshot

MODEL_NAME, COMMIT_HASH = "example/encoder", "a" * 40


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        if "/resolve/" in path and hub.is_gated:
            self.send_body(401, b"{}", {"X-Error-Code": "GatedRepo"})
        elif "/resolve/" in path:
            content = hub.files[path.partition(f"/{COMMIT_HASH}/")[2]]
            self.send_body(
                200, content, {"X-Repo-Commit": COMMIT_HASH, "ETag": hash_bytes(content)}
            )
        elif "/tree/" in path:
            entries = [
                {"type": "file", "path": name, "size": len(content), "oid": hash_bytes(content)}
                for name, content in hub.files.items()
            ]
            self.send_body(200, json.dumps(entries).encode(), {})
        else:
            self.send_body(200, json.dumps({"id": MODEL_NAME, "sha": COMMIT_HASH}).encode(), {})

    do_HEAD = do_GET

    def send_body(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def hash_bytes(content):
    return hashlib.sha1(content).hexdigest()


@pytest.fixture
def hub(bert_directory, tmp_path, monkeypatch):
    """The mock, with an empty cache. The library reads its variables once, on import."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.files = {path.name: path.read_bytes() for path in bert_directory.iterdir()}
        server.requests, server.is_gated = [], False
        server.url = f"http://127.0.0.1:{server.server_port}"
        overrides = {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_ETAG_TIMEOUT": 10,
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in overrides.items():
            monkeypatch.setattr(constants, name, value)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def remove_file_listing(snapshot):
    """Simulate the cache of an older huggingface-hub release."""
    shutil.rmtree(snapshot.parent.parent / "trees")
    _tree_cache._IN_MEMORY_TREE_CACHE.clear()


def test_commands_send_no_request_for_a_cached_encoder(hub, treebank_files, tmp_path):
    remove_file_listing(fetch_snapshot(MODEL_NAME, None))
    hub.requests.clear()
    script = f"""
from fewglot.cli.app import run_command
options = ["--encoder", {MODEL_NAME!r}, "--steps", "1", "--device", "cpu", "-o", "parser"]
assert run_command(["train", "parser", "en=" + {str(treebank_files["dev"])!r}, *options]) in (0, 3)
assert run_command(["parse", "parser", "--device", "cpu"]) == 0
"""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    variables |= {"HF_ENDPOINT": hub.url, "HF_HOME": constants.HF_HOME}
    variables["HF_HUB_CACHE"] = constants.HF_HUB_CACHE
    options = {"cwd": tmp_path, "env": variables, "capture_output": True, "text": True}
    result = subprocess.run([sys.executable, "-c", script], input="The girl sleeps.", **options)
    assert result.returncode == 0 and "\tgirl\t" in result.stdout, result.stderr
    assert hub.requests == []


@pytest.mark.parametrize("first_revision", [None, COMMIT_HASH])
@pytest.mark.parametrize("has_listing", [False, True])
def test_cached_snapshot_needs_no_request(hub, first_revision, has_listing):
    snapshot = fetch_snapshot(MODEL_NAME, first_revision)
    if not has_listing:
        remove_file_listing(snapshot)
    hub.requests.clear()
    assert fetch_snapshot(MODEL_NAME, None) == fetch_snapshot(MODEL_NAME, COMMIT_HASH) == snapshot
    assert hub.requests == []


@pytest.mark.parametrize("has_listing", [False, True])
@pytest.mark.parametrize(
    "file_name", ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
)
def test_partial_download_is_completed(hub, file_name, has_listing):
    snapshot = fetch_snapshot(MODEL_NAME, None)
    (snapshot / file_name).resolve().unlink()
    (snapshot / file_name).unlink()
    if not has_listing:
        remove_file_listing(snapshot)
    assert (fetch_snapshot(MODEL_NAME, None) / file_name).read_bytes() == hub.files[file_name]


def test_missing_shard_is_downloaded(hub):
    hub.files["model-1.safetensors"] = hub.files.pop("model.safetensors")
    hub.files["model.safetensors.index.json"] = b'{"weight_map": {"a": "model-1.safetensors"}}'
    snapshot = fetch_snapshot(MODEL_NAME, None)
    remove_file_listing(snapshot)
    (snapshot / "model-1.safetensors").unlink()
    assert (fetch_snapshot(MODEL_NAME, COMMIT_HASH) / "model-1.safetensors").is_file()


def test_partial_download_is_reported_when_offline(hub, monkeypatch):
    snapshot = fetch_snapshot(MODEL_NAME, None)
    remove_file_listing(snapshot)
    (snapshot / "model.safetensors").unlink()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=MODEL_NAME) as raised:
        fetch_snapshot(MODEL_NAME, None)
    assert raised.value.code == "incomplete_download"


def test_gated_model_error_explains_access(hub):
    hub.is_gated = True
    for _ in range(2):  # the first attempt leaves a file listing in the cache
        with pytest.raises(UserError, match=f"{MODEL_NAME}.*hf auth login") as raised:
            fetch_snapshot(MODEL_NAME, None)
        assert raised.value.code == "gated_encoder"


def test_pickled_weights_are_rejected_without_downloading_them(hub):
    hub.files["pytorch_model.bin"] = hub.files.pop("model.safetensors")
    with pytest.raises(UserError, match=r"pytorch_model\.bin") as raised:
        fetch_snapshot(MODEL_NAME, None)
    assert raised.value.code == "pickled_weights"
    assert not any(path.endswith(".bin") for path in hub.requests)
