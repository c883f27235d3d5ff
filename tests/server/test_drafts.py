"""Key terms, confidence and flags over HTTP."""

import json
from urllib.parse import urlencode

SOURCE = "The girl buys a red car."
EN_FR = {"source": "en", "target": "fr"}


def test_terms_apply_to_their_own_request_in_json_and_forms(server):
    fields = {"q": SOURCE, **EN_FR}
    output = server.post_json("/translate", **fields, terms={"car": ["bagnole"]}).json
    assert "bagnole" in output["translatedText"]
    body = urlencode(fields | {"terms": json.dumps({"car": "bagnole"})})
    headers = {"Content_Type": "application/x-www-form-urlencoded"}
    assert server.send_request("POST", "/translate", body, **headers).json == output
    assert "voiture" in server.post_json("/translate", **fields).json["translatedText"]


def test_malformed_terms_are_refused(server):
    response = server.post_json("/translate", q=SOURCE, **EN_FR, terms="car=bagnole")
    assert (response.status, response.json["error"][:6]) == (400, "terms:")


def test_confidence_has_the_shape_of_the_texts(server):
    texts = [SOURCE, "The xylophone buys a car."]
    result = server.post_json("/translate", q=texts, **EN_FR, confidence=True).json
    assert 1 > result["confidence"][0] > result["confidence"][1] > 0
    assert result["flags"] == [[], ["unknown_word"]]
    assert result["flaggedWords"] == [{}, {"unknown_word": ["xylophone"]}]
    assert "xylophone" in result["doubtfulWords"][1]
    single = server.post_json("/translate", q=texts[1], **EN_FR, confidence=True).json
    assert single == {name: values[1] for name, values in result.items()}
