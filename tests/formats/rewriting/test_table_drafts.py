"""Filling in the target of TMX files, delimited files and workbooks."""

import io
import zipfile

import pytest
import xlsxwriter
from lxml import etree
from python_calamine import CalamineWorkbook

from fewglot.errors import UserError

TMX = """<?xml version="1.0" encoding="{encoding}"?>\r
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version='1.4'><header srclang="EN-US"/><body><!-- é -->
<tu><tuv xml:lang="EN-US"><seg>Kept</seg></tuv><tuv xml:lang="fr-FR"><seg>Gardé</seg></tuv></tu>
<tu tuid="b"><note>a &gt; b</note>
  <tuv xml:lang="EN-US"><seg>A <bpt i='1'>&lt;b></bpt>big<ept i='1'>&lt;/b></ept> &amp; <hi>old</hi> one<ph/></seg></tuv>{}
</tu>
<tu><tuv xml:lang="EN-US"><seg>Empty</seg></tuv><tuv xml:lang="FR-fr">{}</tuv></tu>
</body></tmx>"""  # noqa: E501
ADDED_VARIANT = (
    '\n  <tuv xml:lang="fr-FR" creationid="fewglot"><seg>A '
    "<bpt i='1'>&lt;b></bpt>BIG<ept i='1'>&lt;/b></ept> &amp; <hi>OLD</hi> ONE<ph/></seg></tuv>"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
@pytest.mark.parametrize("empty_segment", ["<seg/>", "<seg></seg>", ""])
def test_tmx_gets_its_targets_and_keeps_every_other_byte(fake, encoding, empty_segment):
    content = TMX.format("", empty_segment, encoding=encoding).encode(encoding)
    expected = TMX.format(ADDED_VARIANT, "<seg>EMPTY</seg>", encoding=encoding).encode(encoding)
    assert fake.rewrite("in.tmx", content) == expected
    assert fake.result[1:3] == (2, 1)


def test_tmx_holds_any_translation_as_text_with_its_confidence(fake):
    content = TMX.format("", "<seg/>", encoding="iso-8859-1").encode("latin-1")
    output = fake.rewrite("in.tmx", content, lambda _: "<ph/> & ŋ\x01", has_confidence=True)
    variant = etree.fromstring(output).findall(".//tuv")[-1]
    assert [child.text for child in variant] == ["0.250", "too_short,repetition", "<ph/> & ŋ"]


def test_ambiguous_tmx_target_must_be_named(fake):
    content = TMX.format("", "", encoding="utf-8").replace("FR-fr", "fr-CA")
    with pytest.raises(UserError, match="#en,fr-FR"):
        fake.rewrite("in.tmx", content)
    assert '"fr-CA" creationid="fewglot"><seg>KEPT' in fake.rewrite("in.tmx#en,fr-CA", content)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.csv",
            'en,fr,x\none, un ,"1"\n"a, ""b""",,"2\n3"\n',
            'en,fr,x\none, un ,"1"\n"a, ""b""","A, ""B""","2\n3"\n',
        ),
        (
            "a.csv",
            "\ufeffsep=;\r\nTitle\r\n\r\nid;en\r\n1;one\r\n2;",
            "\ufeffsep=;\r\nTitle\r\n\r\nid;en;fr\r\n1;one;ONE\r\n2;;",
        ),
        ("a.tsv", 'en\tfr\n"one\t\ntwo\n', 'en\tfr\n"one\t"ONE\ntwo\tTWO\n'),
        ("a.csv", "en\none\n\na, b\nc\nd\n", 'en,fr\none,ONE\n\n"a, b","A, B"\nc,C\nd,D\n'),
        (
            "a.csv",
            "English,fr notes,French\nI go home,,\n",
            "English,fr notes,French\nI go home,,I GO HOME\n",
        ),
        ("a.csv", "source,target\none,\n", "source,target\none,ONE\n"),
        ("a.csv", "en,de\none,\n", "en,de,fr\none,,ONE\n"),
        ("a.csv#en,Draft", "en,fr,Draft\none,,\n", "en,fr,Draft\none,,ONE\n"),
        ("a.tsv", "one\ntwo\tdeux\nsix\n", "one\tONE\ntwo\tdeux\nsix\tSIX\n"),
        ("a.tsv", "MAT 1:1\tone\nMAT 1:2\tsix\n", "MAT 1:1\tone\tONE\nMAT 1:2\tsix\tSIX\n"),
        ("a.tsv", "one\ntwo\n", "one\tONE\ntwo\tTWO\n"),
        ("a.csv", "en,fr\n=a(),\n-ka,\n@a,\n-5,\n", "en,fr\n=a(),'=A()\n-ka,'-KA\n@a,'@A\n-5,-5\n"),
    ],
)
def test_delimited_file_gets_its_targets_and_keeps_every_other_byte(fake, name, content, expected):
    assert fake.rewrite(name, content) == expected
    assert fake.rewrite(name, content, existing=expected) == expected
    assert fake.result.drafted_count == 0


def test_confidence_columns_describe_only_current_drafts(fake):
    output = fake.rewrite("a.csv", "en,fr\none,un\ntwo,\n", has_confidence=True)
    header = "en,fr,fr confidence,fr flags\none,un,,\n"
    assert output == header + 'two,TWO,0.25,"too_short,repetition"\n'
    assert fake.rewrite("a.csv", output.replace("TWO", "")) == header + "two,TWO,,\n"


def test_existing_table_keeps_its_cells_and_order(fake):
    output = fake.rewrite("a.csv", "en\none\ntwo\n", existing="fr,en,x\n,two,a\nun,one,b\n")
    assert output == "fr,en,x\nTWO,two,a\nun,one,b\n" and fake.lines == ["two"]


def test_existing_table_gets_the_translations_of_the_input_before_drafts(fake):
    output = fake.rewrite("a.csv", "en,fr\none,un\ntwo,deux\n", existing="en,fr\none,\ntwo,2\n")
    assert output == "en,fr\none,un\ntwo,2\n" and not fake.lines


@pytest.mark.parametrize("existing", ["en,fr\nsix,\n", "day,cost\n1,2\n", "Some notes\n"])
def test_table_without_the_source_rows_is_refused(fake, existing):
    with pytest.raises(UserError) as error:
        fake.rewrite("a.csv", "en\none\n", existing=existing)
    assert error.value.code == "output_exists" and not fake.lines


def test_swapped_languages_are_refused(fake):
    with pytest.raises(UserError) as error:
        fake.rewrite("a.csv", "en,fr\n,un\n")
    assert error.value.code == "wrong_language"


def test_legacy_encoding_becomes_utf8_that_excel_recognizes(fake):
    output = fake.rewrite("a.csv", "en\né\n".encode("cp1252"), lambda _: "ŋ", encoding="cp1252")
    assert output.decode() == "\ufeffen,fr\né,ŋ\n"


def build_workbook():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        workbook.add_worksheet("Notes").write_formula("A1", "=1+1", None, 2)
        sheet, bold = workbook.add_worksheet("Text"), workbook.add_format({"bold": True})
        sheet.set_column("B:B", 40)
        sheet.write_row("B2", ["en", "fr", "note"], bold)
        sheet.write_column("B3", ["kept", "styled", "formula", "merged", "covered", "plain"])
        sheet.write("C3", "gardé")
        sheet.write_blank("C4", "", bold)
        sheet.write_formula("C5", '=""', None, "")
        sheet.merge_range("C6:C7", "", bold)
        sheet.write_formula("D8", "=LEN(B8)", None, 5)
        sheet.write_comment("B3", "A comment")
        sheet.insert_textbox("H1", "A drawing")
    return content.getvalue()


def read_rows(content):
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return workbook.get_sheet_by_name("Text", load_merged_cells=False).to_python()


def read_parts(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return {name: archive.read(name) for name in archive.namelist()}


def test_workbook_changes_only_in_its_empty_target_cells(fake):
    content = build_workbook()
    output = fake.rewrite("a.xlsx", content, "={}_x0041_".format)
    targets = ["fr", "gardé", "=styled_x0041_", "", "=merged_x0041_", "", "=plain_x0041_"]
    rows = zip(read_rows(content), targets, strict=True)
    assert read_rows(output) == [[source, target, note] for (source, _, note), target in rows]
    before, after = read_parts(content), read_parts(output)
    old_sheet, sheet = (
        etree.fromstring(p.pop("xl/worksheets/sheet2.xml")) for p in (before, after)
    )
    assert before == after
    assert [formula.text for formula in sheet.iter("{*}f")] == ['""', "LEN(B8)"]
    assert sheet.find(".//*[@r='C4']").get("s") == old_sheet.find(".//*[@r='C4']").get("s")
    assert [cell.get("r") for cell in sheet.find(".//*[@r='8']")] == ["B8", "C8", "D8"]


def test_added_workbook_columns_are_formatted_like_the_source(fake):
    output = fake.rewrite("a.xlsx", build_workbook(), target="quc", has_confidence=True)
    assert [row[3:] for row in read_rows(output)[:2]] == [
        ["quc", "quc confidence", "quc flags"],
        ["KEPT", 0.25, "too_short,repetition"],
    ]
    sheet = etree.fromstring(read_parts(output)["xl/worksheets/sheet2.xml"])
    assert sheet.find(".//*[@r='E2']").get("s") == sheet.find(".//*[@r='B2']").get("s")
    assert sheet.find(".//*[@min='5']").get("width") == sheet.find(".//*[@min='2']").get("width")
    assert sheet.find("{*}dimension").get("ref") == "B2:G8"
