"""The page and the reports, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import fewglot

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH"),
]
MODEL_KINDS = "alignment", "translator", "parser"
XSS_PAYLOAD = "<script>hit=1</script><img/src=x/onerror=hit=1>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_page(browser):
    """Opens pages, which must raise no error and make no external request, even without the CSP."""
    context, violations = browser.new_context(bypass_csp=True), []

    def navigate_to(url):
        page = context.new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", violations.append)
        page.on(
            "request",
            lambda request: (
                request.url.startswith((url[:20], "blob:")) or violations.append(request.url)
            ),
        )
        page.goto(url)
        return page

    yield navigate_to
    for page in context.pages:
        assert page.evaluate("window.hit") is None and not page.locator("img, body script").count()
    context.close()
    assert not violations


def download_text(page, form):
    with page.expect_download() as download:
        page.click(f"#{form} [name=download]")
    return download.value.path().read_text("utf-8-sig")


def test_translate_form_translates_swaps_and_downloads(server, open_page):
    page = open_page(server.url)
    page.fill("#translate textarea", 'The girl buys a red car.\n\n=1+1 "')
    expect(page.locator("output")).to_contain_text("La fille achète une voiture rouge.")
    assert download_text(page, "translate").splitlines() == [
        "en\tfr",
        "The girl buys a red car.\tLa fille achète une voiture rouge.",
        "\t",
        "\t".join(['"\'=1+1 """'] * 2),
    ]
    page.fill("#translate textarea", XSS_PAYLOAD)
    expect(page.locator("output")).to_have_text(XSS_PAYLOAD)
    page.click("#translate [name=swap]")
    upload = {
        "name": "a.txt",
        "mimeType": "text/plain",
        "buffer": "\ufeffLe garçon voit un livre.".encode(),
    }
    page.set_input_files("#translate [name=file]", upload)
    expect(page.locator("output")).to_have_text("The boy sees a book.")
    page.set_input_files("#translate [name=file]", upload | {"buffer": "garçon".encode("cp1252")})
    expect(page.locator("#error")).to_contain_text("not UTF-8")


def test_dictionary_form_suggests_looks_up_and_downloads(server, open_page):
    page = open_page(f"{server.url}/#dictionary")
    page.click("#dictionary [name=swap]")
    page.fill("#dictionary [name=text]", "cle")
    page.click(".suggestions button:text-is('clé')")
    expect(page.locator("tbody bdi").first).to_have_text("key")
    expect(page.locator(".map text")).to_have_count(17)
    page.locator(".map text", has_text="key").first.click()
    expect(page.locator("tbody bdi").first).to_have_text("clé")
    assert "\nboat\tbateau\t0." in download_text(page, "dictionary")


def test_trees_follow_text_direction_and_highlight_low_confidence(server, open_page):
    page = open_page(f"{server.url}/#trees")
    page.fill("#trees textarea", "The girl buys a red car.\nהילדה קונה מכונית אדומה גדולה מאוד")
    page.click("#trees .primary")
    expect(page.locator(".tree")).to_have_count(2)
    english, hebrew = page.locator(".tree").all()
    assert english.locator(".arc").count() == 7 and hebrew.locator(".low-confidence").count() > 0
    assert not english.locator(".low-confidence").count()
    for tree, sign in (english, 1), (hebrew, -1):
        first, second = (word.bounding_box() for word in tree.locator(".word").all()[:2])
        assert sign * (second["x"] - first["x"]) > 0
    determiner, noun = (word.bounding_box() for word in english.locator(".word").all()[:2])
    arc = english.locator(".arc").first.bounding_box()
    assert arc["x"] == pytest.approx(determiner["x"] + determiner["width"] / 2, abs=2)
    assert arc["x"] + arc["width"] == pytest.approx(noun["x"] + noun["width"] / 2, abs=9)
    verb = english.locator(".word").nth(2).bounding_box()
    root = english.locator(".root").bounding_box()
    assert root["x"] == pytest.approx(verb["x"] + verb["width"] / 2, abs=2)
    assert "2\tgirl\t_\tNOUN\t_\t_\t3\tnsubj" in download_text(page, "trees")


@pytest.fixture(scope="module")
def models_with_markup(pair, lines, write_files, tiny_settings, treebank, tmp_path_factory):
    """Models with HTML markup in a language name, in their words and in their sample sentences."""
    directories = {
        kind: tmp_path_factory.mktemp("markup") / kind for kind in ("vectors", *MODEL_KINDS)
    }
    names = {"en": XSS_PAYLOAD, "fr": "fr"}
    vectors = {names[name]: directories["vectors"].with_name(f"{name}.vec") for name in names}
    for file in vectors.values():
        rows = (f"w{i}{XSS_PAYLOAD} {i % 3} {i % 5} {i % 7 + 1}\n" for i in range(60))
        file.write_text("".join(rows) + f"{file.stem} 1 2 9\n")
    fewglot.align(vectors, directories["alignment"], settings={"self_learning.patience": 1})
    text_files = write_files(
        **{name: [f"{line} {XSS_PAYLOAD}" for line in lines[name][:60]] for name in names}
    )
    pairs = {names[name]: file for name, file in text_files.items()}
    fewglot.train_translator(
        {}, directories["translator"], pairs=pairs, settings=tiny_settings, steps=1, samples=True
    )

    def insert_markup(text):
        return text.replace("\t.\t", f"\t{XSS_PAYLOAD}\t").replace("punct", XSS_PAYLOAD)

    trees, dev_trees = treebank("en", 0, 30, insert_markup), treebank("en", 30, 60, insert_markup)
    texts = {XSS_PAYLOAD: pair["en"], "fr": pair["fr"]}
    fewglot.align(texts, directories["vectors"], settings={"restarts": 2})
    fewglot.train_parser(
        {XSS_PAYLOAD: trees},
        directories["parser"],
        dev=dev_trees,
        encoder=directories["vectors"],
        settings={f"network.{size}": 16 for size in ("width", "head_width", "hidden", "arc_size")},
        steps=30,
        samples=True,
    )
    return [directories[kind] for kind in MODEL_KINDS]


def test_reports_escape_markup(models_with_markup, open_page):
    for directory, sample_selector in zip(models_with_markup, ("td", "td", ".word"), strict=True):
        page = open_page((directory / "report.html").as_uri())
        assert (
            XSS_PAYLOAD in page.title()
            and page.locator(sample_selector, has_text=XSS_PAYLOAD).count()
        )
        assert page.locator("polyline").count() and "Verdict" in page.inner_text("main")


def test_page_escapes_markup_after_login(models_with_markup, start_server, open_page):
    with start_server(*models_with_markup, "--api-key", "open", "--device", "cpu") as server:
        page = open_page(server.url)
        page.fill("#login input", "open")
        page.click("#login button")
        expect(page.locator("#translate [name=source]")).to_have_value(XSS_PAYLOAD)
        page.click("nav a:text('Dictionary')")
        page.fill("#dictionary [name=text]", f"w1{XSS_PAYLOAD}")
        for selector in "tbody", ".map svg", ".map figcaption":
            expect(page.locator(selector)).to_contain_text(XSS_PAYLOAD)
        page.click("nav a:text('Trees')")
        page.fill(
            "#trees textarea",
            f"1\t{XSS_PAYLOAD}\t_\t_\t_\t_\t2\t{XSS_PAYLOAD}\t_\t_\n2\tb" + "\t_" * 8,
        )
        page.check("[name=keep_heads]")
        for selector in ".word", ".arc":
            expect(page.locator(selector).first).to_contain_text(XSS_PAYLOAD)
