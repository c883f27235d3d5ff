import fewglot

LINES = ["The dog sleeps.", "The cat eats."]


def test_raw_text_points_to_pairs():
    assert "align with `pairs`" in str(fewglot.check({"en": LINES}))


def test_a_table_of_pairs_points_to_pairs(tmp_path):
    table = tmp_path / "pairs.tsv"
    rows = (f"The dog number {i} sleeps here.\tLe chien numéro {i} dort ici.\n" for i in range(30))
    table.write_text("en\tfr\n" + "".join(rows), "utf-8")
    last_line = str(fewglot.check({"en": table, "fr": table})).splitlines()[-1]
    assert "These files have pairs" in last_line and "align with `pairs`" in last_line
