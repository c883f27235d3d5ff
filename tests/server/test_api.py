import json
import re
import shutil
import socket
import subprocess
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode

import pytest
from libretranslatepy import LibreTranslateAPI

import fewglot
from fewglot.cli.app import run_command
from fewglot.demo.grammar import render_sentence
from fewglot.server.middleware import MAX_REQUEST_BYTES

ENGLISH, FRENCH = "The girl buys a red car.", "La fille achète une voiture rouge."
EN_FR = {"source": "en", "target": "fr"}
FORM_HEADERS = {"Content_Type": "application/x-www-form-urlencoded"}
format_conllu_row = "{}\t{}\t_\t_\t_\t_\t{}\t_\t_\t_\n".format


def request_translation(server, q, **fields):
    return server.post_json("/translate", q=q, **EN_FR | fields).json["translatedText"]


@pytest.mark.slow
def test_libretranslate_client_is_compatible(server):
    client = LibreTranslateAPI(server.url)
    assert client.translate(ENGLISH, "en", "fr") == FRENCH
    assert client.translate(FRENCH, "auto", "en") == ENGLISH
    assert client.translate(ENGLISH, "auto", "en") == ENGLISH
    assert client.detect(FRENCH) == [{"language": "fr", "confidence": 100}]
    assert client.languages()[0] == {"code": "en", "name": "en", "targets": ["fr"]}


def test_json_urlencoded_and_multipart_requests_are_equivalent(server):
    fields = {"q": FRENCH, "source": "fr", "target": "en", "format": "text", "api_key": ""}
    format_part = '--x\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'.format
    multipart_body = (
        "".join(format_part(*field) for field in fields.items()) + "--x--\r\n"
    ).encode()
    responses = [
        server.post_json("/translate", **fields),
        server.send_request("POST", "/translate", urlencode(fields), **FORM_HEADERS),
        server.send_request(
            "POST", "/translate", multipart_body, Content_Type="multipart/form-data; boundary=x"
        ),
        server.send_request(
            "POST", "/translate", ("\ufeff" + json.dumps(fields)).encode(), **FORM_HEADERS
        ),
    ]
    assert [response.json for response in responses] == [{"translatedText": ENGLISH}] * 4


def test_translate_supports_lists_html_and_model_selection(server):
    assert request_translation(server, [ENGLISH, "", f"{ENGLISH}\n"]) == [FRENCH, "", f"{FRENCH}\n"]
    format_page = '<p title="The car"> {} </p>\n<script>The car<b></script><!-- The car -->'.format
    for markup in (
        '<?xml version="1.0"?><img alt="a > b">',
        "<pre>The\ncar</pre>",
        "&#" + "1" * 5_000,
    ):
        assert request_translation(server, markup, format="html") == markup
    assert request_translation(server, format_page(ENGLISH), format="html") == format_page(FRENCH)
    assert "&lt;" in request_translation(server, "The girl buys a &lt;", format="html")
    assert request_translation(server, "The girl buys a book.", model="fine-tuned").endswith(
        "bateau."
    )


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_unicode_and_line_endings_are_normalized(server, line_ending):
    raw_text = "\ufeff" + unicodedata.normalize("NFD", FRENCH).replace(" ", "\u00a0", 1) + " "
    text = line_ending.join([raw_text, "", raw_text.replace(" ", "\u2028", 1), "ọ̀rọ̀ 👩‍👩‍👧 12"])
    expected = f"{ENGLISH}\n\n{ENGLISH}\n" + unicodedata.normalize("NFC", "ọ̀rọ̀ 👩‍👩‍👧 12")
    assert request_translation(server, text, source="fr", target="en") == expected
    normalized, actual = (
        server.post_json("/parse", q=q, language="fr").json
        for q in (f"{FRENCH}\n{FRENCH}", raw_text + line_ending + raw_text)
    )
    assert actual == normalized and len(normalized["sentences"]) == 2


@pytest.mark.slow
def test_concurrent_responses_match_command_output(
    server, model_directories, unseen_clauses, tmp_path, capsys
):
    lines = [render_sentence(clause, "en") for clause in unseen_clauses]
    (tmp_path / "in").write_text("\n".join(lines))
    run_command(
        [
            "translate",
            str(model_directories["translator"]),
            str(tmp_path / "in"),
            "--from=en",
            "--to=fr",
        ]
    )
    expected = capsys.readouterr().out.splitlines()
    parser = fewglot.load(model_directories["parser"], device="cpu")

    def send_requests(line):
        if line is None:  # an invalid request, batched with valid ones
            return server.post_json("/parse", q=format_conllu_row(1, "a", 7), language="en").status
        return request_translation(server, line), server.post_json(
            "/parse", q=line, language="en"
        ).json["conllu"]

    with ThreadPoolExecutor(16) as clients:
        responses = list(
            clients.map(send_requests, [request for line in lines for request in (line, None)])
        )
    trees = [str(parser.parse(line, "en")[0]) for line in lines]
    assert responses[::2] == list(zip(expected, trees, strict=True)) and set(responses[1::2]) == {
        400
    }


def test_lookup_returns_entries_suggestions_and_neighbours(server, model_directories, capsys):
    result = server.post_json("/lookup", q="Key", top=1, neighbours=3, **EN_FR).json
    assert [(entry["source"], entry["target"]) for entry in result["entries"]] == [("Key", "clé")]
    words = [(neighbour["language"], neighbour["word"]) for neighbour in result["neighbours"]]
    assert words[0] == ("en", "key") and words[4] == ("fr", "clé") and len(words) == 7
    assert all(-1 <= neighbour[axis] <= 1 for neighbour in result["neighbours"] for axis in "xy")
    without_diacritics = server.post_json(
        "/lookup", q="CLE", source="fr", target="en", neighbours=3
    ).json
    assert without_diacritics == {"entries": [], "suggestions": ["clé", "clés"], "neighbours": []}
    run_command(["lookup", str(model_directories["alignment"]), "--from=en", "--to=fr"])
    assert server.post_json("/dictionary", **EN_FR).body.decode() == capsys.readouterr().out


def test_parse_preserves_comments_and_multiword_tokens(server):
    text = (
        "# note\r\n1-2\tTheboy\t_\t_\t_\t_\t_\t_\t_\t_\r\n"
        + format_conllu_row(1, "The", 2)
        + format_conllu_row(2, "boy", 0)
    )
    result = server.post_json("/parse", q=text, language="en", keep_heads=True).json
    assert result["conllu"].startswith("# note\n1-2\tTheboy\t")
    assert result["sentences"][0]["heads"] == [2, 0]


@pytest.mark.parametrize(
    ("path", "fields", "message"),
    [
        ("/translate", {"q": "a", "source": "en"}, "target: Field required"),
        ("/translate", {"q": "a", "source": "xx", "target": "xx"}, "from 'xx' to 'xx'"),
        ("/translate", {"q": "a", "source": "en", "target": "xx"}, "to 'xx'.*languages: en, fr"),
        ("/translate", {"q": 5, **EN_FR}, "q: "),
        ("/translate", {"q": "a", "beam": 101, **EN_FR}, "beam: "),
        ("/translate", {"q": "\ud800", **EN_FR}, "not JSON or a form in UTF-8"),
        ("/translate", {"q": "a", "model": __file__, **EN_FR}, "no translator of that name"),
        ("/lookup", {"q": "a", "top": 0, **EN_FR}, "top: "),
        ("/parse", {"q": "a"}, "needs the language"),
        ("/parse", {"q": "a", "model": "universal"}, "no parser of that name"),
        (
            "/parse",
            {"q": format_conllu_row(1, "a", 2) + format_conllu_row(2, "b", 1), "language": "en"},
            "the text:1: .*cycle",
        ),
        (
            "/parse",
            {"q": format_conllu_row(1, "a", 0).replace("\t", " "), "language": "en"},
            "spaces where tabs",
        ),
        ("/parse", {"q": "我们今天在公园看见一个小狗。", "language": "en"}, "without spaces"),
    ],
)
def test_invalid_request_returns_400_with_its_cause(server, path, fields, message):
    response = server.post_json(path, **fields)
    assert response.status == 400 and re.search(message, response.json["error"])


@pytest.mark.parametrize(
    "body", [b"q=caf%E9&source=fr&target=en", b"q=caf\xe9", b'{"q": ', b"{" * 9_999]
)
def test_malformed_body_returns_400(server, body):
    response = server.send_request("POST", "/translate", body, **FORM_HEADERS)
    assert response.status == 400 and "UTF-8" in response.json["error"]


def test_requests_cannot_read_files(server, tmp_path):
    (tmp_path / "secret").write_text("hidden words")
    for path in "/translate", "/parse", "/lookup":
        response = server.post_json(path, q=str(tmp_path / "secret"), language="en", **EN_FR)
        assert response.status == 200 and b"hidden" not in response.body
    assert server.send_request("GET", "/page/../app.py").status == 404
    assert b"fixtures" not in server.send_request("GET", "/models").body


def test_oversized_request_returns_413(server):
    connection = server.open_connection()
    connection.putrequest("POST", "/translate")
    connection.putheader("Content-Length", str(10**12))
    connection.endheaders()
    assert connection.getresponse().status == 413
    chunks = iter([b"q=" + b"a" * MAX_REQUEST_BYTES])
    assert server.send_request("POST", "/translate", chunks, **FORM_HEADERS).status == 413
    assert server.post_json("/translate", q="a" * 30_000, beam=100, **EN_FR).status == 413
    assert server.post_json("/translate", q=[""] * 10_001, **EN_FR).status == 413


def test_foreign_host_and_origin_headers_are_rejected(server):
    for host, status in ("localhost:1", 200), ("[::1]", 200), ("localhost.example.org", 400):
        assert server.send_request("GET", "/languages", Host=host).status == status
    assert server.send_request("GET", "/languages", Origin="https://example.org").status == 403
    assert server.send_request("GET", "/languages", Origin=server.url).status == 200


def test_api_documentation_is_self_contained(server):
    paths = server.send_request("GET", "/openapi.json").json["paths"]
    assert {"/translate", "/languages", "/lookup", "/parse"} <= paths.keys()
    assert paths["/lookup"]["post"]["operationId"] == "lookup_lookup_post"
    page = server.send_request("GET", "/docs").body.decode()
    assert "translatedText" in page and "keep_heads" in page and "//" not in page


@pytest.mark.slow
def test_api_key_is_required_except_for_the_page(start_server, model_directories):
    with start_server(model_directories["translator"], FEWGLOT_API_KEY="sésame") as server:
        client = LibreTranslateAPI(server.url, "sésame")
        assert client.translate(ENGLISH, "en", "fr") == FRENCH
        assert client.languages()
        with pytest.raises(HTTPError, match="403"):
            LibreTranslateAPI(server.url, "sesame").languages()
        for path in "/translate", "/detect", "/lookup", "/dictionary", "/parse":
            assert server.post_json(path).status == 403
        assert [server.send_request("GET", path).status for path in ("/models", "/")] == [403, 200]


def test_serve_rejects_public_host_without_key_and_port_in_use(
    model_directories, capsys, monkeypatch
):
    monkeypatch.delenv("FEWGLOT_API_KEY", raising=False)
    command = ["serve", str(model_directories["translator"])]
    assert run_command([*command, "--host", "0.0.0.0", "--port", "0"]) == 2
    assert "needs an API key" in capsys.readouterr().err
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert run_command([*command, f"--port={listener.getsockname()[1]}"]) == 2
    assert "another --port" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_documented_curl_examples_succeed(server):
    page = (Path(__file__).parents[2] / "docs" / "server.md").read_text("utf-8")
    commands = re.findall(
        r"^curl .*", page.replace("http://127.0.0.1:8000", server.url), re.MULTILINE
    )
    responses = [subprocess.check_output(f"{text} --noproxy '*'", shell=True) for text in commands]
    assert [next(iter(json.loads(text))) for text in responses] == [
        "translatedText",
        "entries",
        "conllu",
    ]
