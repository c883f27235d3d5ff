"""Interlinear texts of FieldWorks Language Explorer, ELAN or SayMore."""

from collections import Counter
from collections.abc import Iterable, Iterator

from fewglot.data.documents import Column, Document, DocumentKind, Role, Unit, UnitStore
from fewglot.data.glosses import GlossedLine
from fewglot.formats.interlinear import join_tokens
from fewglot.formats.sources import Source
from fewglot.formats.writing_systems import make_language_tag
from fewglot.formats.xml import XML_DECLARATION, Element, escape_xml, get_text, iterate_elements
from fewglot.text.tokenization import normalize_unit_text

_ANNOTATION_TYPES = ("lit", "note")


def read_flextext(source: Source) -> Document:
    """Read one unit for each phrase: its text and its free translations, by writing system."""
    columns: dict[str, Column] = {}

    def register_column(item_type: str, language: str) -> str:
        role = {"txt": Role.PRIMARY, "gls": Role.TRANSLATION}.get(item_type, Role.ANNOTATION)
        column = Column(language, role, names_language=True)
        if role.is_language and columns.setdefault(language, column).role == role:
            return language
        if role == Role.PRIMARY:  # an earlier text had a translation in this writing system
            return language
        name = f"{item_type}:{language}"
        return columns.setdefault(name, Column(name, Role.ANNOTATION)).name

    def iterate_units() -> Iterator[Unit]:
        texts = iterate_elements(source, "document", "interlinear-text")
        for text_number, text in enumerate(texts, start=1):
            titles = (value for kind, _, value in _iterate_items(text) if kind == "title")
            title = next(titles, str(text_number))
            # In the generic XML export, a phrase is a <word> directly under <phrases>.
            phrases = text.xpath(".//phrases/*[self::phrase or self::word]")
            for phrase_number, phrase in enumerate(phrases, start=1):
                items = _read_phrase(phrase)
                segment_numbers = (value for key, value in items.items() if key[0] == "segnum")
                yield Unit(
                    f"{title} {next(segment_numbers, phrase_number)}",
                    {
                        register_column(*key): value
                        for key, value in items.items()
                        if key[0] in ("txt", "gls", *_ANNOTATION_TYPES)
                    },
                )

    units = UnitStore(iterate_units())
    return Document(source.name, DocumentKind.TEXT, list(columns.values()), units, "phrases")


def format_flextext(
    lines: Iterable[GlossedLine], source: str, target: str, title: str
) -> Iterator[str]:
    """Yield a FLExText document called `title`, with one paragraph for each non-empty line.

    `source` and `target` are the languages of the words and of the glosses.
    """
    source_tag, target_tag = make_language_tag(source, 0), make_language_tag(target, 1)

    def format_item(item_type: str, tag: str, text: str) -> str:
        return f'<item type="{item_type}" lang="{tag}">{escape_xml(text)}</item>'

    yield f'{XML_DECLARATION}<document version="2">\n<interlinear-text>\n'
    yield f"{format_item('title', target_tag, title)}\n<paragraphs>\n"
    for line in lines:
        if not line.words:
            continue
        yield f"<paragraph><phrases><phrase>\n  {format_item('txt', source_tag, line.text)}\n"
        yield f"  {format_item('segnum', target_tag, line.reference)}\n  <words>\n"
        for word in line.words:
            item_type = "punct" if word.basis == "punctuation" else "txt"
            # No analysisStatus: FLEx discards a gloss that is marked as a guess.
            gloss = format_item("gls", target_tag, word.gloss) if word.gloss else ""
            yield f"    <word>{format_item(item_type, source_tag, word.text)}{gloss}</word>\n"
        yield "  </words>\n</phrase></phrases></paragraph>\n"
    yield f'</paragraphs>\n<languages>\n  <language lang="{source_tag}" vernacular="true"/>\n'
    yield f'  <language lang="{target_tag}"/>\n</languages>\n</interlinear-text>\n</document>\n'


def _iterate_items(element: Element) -> Iterator[tuple[str, str, str]]:
    """Yield the type, writing system and text of each non-empty item of `element`."""
    for item in element.iterchildren("item"):
        if text := normalize_unit_text(get_text(item)):
            yield item.get("type", ""), item.get("lang") or "und", text


def _read_phrase(phrase: Element) -> dict[tuple[str, str], str]:
    """Return the phrase's items by type and writing system, with the `txt` items first."""
    items: dict[tuple[str, str], str] = {}
    for item_type, language, text in _iterate_items(phrase):
        key = (item_type, language)
        items[key] = f"{items[key]} {text}" if key in items else text
    own_text = {key: text for key, text in items.items() if key[0] == "txt"}
    return own_text | _join_words(phrase) | items


def _join_words(phrase: Element) -> dict[tuple[str, str], str]:
    words: list[dict[str, str]] = []  # the forms of each word by writing system
    for word in phrase.iterfind("words/word"):
        items = list(_iterate_items(word))
        forms = {language: text for kind, language, text in items if kind == "txt"}
        punctuation = next((text for kind, _, text in items if kind == "punct"), None)
        if forms := forms or ({"": punctuation} if punctuation else _join_morphemes(word)):
            words.append(forms)
    # The baseline is the writing system of most words; a foreign word stays in its phrase.
    baselines = Counter(language for forms in words if (language := next(iter(forms))))
    languages = [language for language, _ in baselines.most_common(1)]
    languages += [language for forms in words for language in list(forms)[1:]]
    return {
        ("txt", language): join_tokens(
            [forms.get(language) or next(iter(forms.values())) for forms in words]
        )
        for language in dict.fromkeys(languages)
    }


def _join_morphemes(word: Element) -> dict[str, str]:
    forms: dict[str, str] = {}
    for morph in word.iterfind("morphemes/morph"):
        for item_type, language, text in _iterate_items(morph):
            if item_type == "txt":
                forms[language] = forms.get(language, "") + text.strip("-=*")
    return {language: form for language, form in forms.items() if form}
