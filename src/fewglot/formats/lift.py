"""Lexicon Interchange FormaT, as FieldWorks Language Explorer and WeSay use it."""

import json
import re
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fewglot.data.documents import (
    GLOSS_SEPARATOR,
    Column,
    Document,
    DocumentKind,
    Example,
    LexicalEntry,
    Role,
    Unit,
    UnitStore,
)
from fewglot.formats.sources import Source
from fewglot.formats.text import write_lines
from fewglot.formats.writing_systems import make_language_tag
from fewglot.formats.xml import XML_DECLARATION, Element, escape_xml, get_text, iterate_elements
from fewglot.text.tokenization import normalize_line

PART_OF_SPEECH_COLUMN = "part of speech"
_DEFINITION_PREFIX = "definition:"
_NOT_ORTHOGRAPHY = re.compile(r"-(?:fonipa|fonxsamp|fonupa|Zxxx|audio|x-etic|x-emic)\b", re.I)


def read_lift(source: Source) -> Document:
    """Read one unit for each live entry: its headword and its glosses, by writing system."""
    roles: dict[str, Role] = {}

    def iterate_units() -> Iterator[Unit]:
        for number, entry in enumerate(iterate_elements(source, "lift", "entry"), start=1):
            headwords = dict(_iterate_forms(entry, "lexical-unit/form"))
            headwords = headwords or dict(_iterate_forms(entry, "citation/form"))
            if entry.get("dateDeleted") or not headwords:
                continue
            for language in headwords:
                is_phonetic = _NOT_ORTHOGRAPHY.search(language)
                roles[language] = Role.ANNOTATION if is_phonetic else Role.PRIMARY
            values: dict[str, list[str]] = defaultdict(list)
            for sense in entry.iter("sense", "subsense"):
                for language, text in _iterate_forms(sense, "gloss | gloss/form"):
                    if roles.setdefault(language, Role.TRANSLATION) != Role.TRANSLATION:
                        language = f"gloss:{language}"
                    values[language].append(text)
                for language, text in _iterate_forms(sense, "definition/form"):
                    values[_DEFINITION_PREFIX + language].append(text)
                for information in sense.iterfind("grammatical-info"):
                    if value := normalize_line(information.get("value", "")):
                        values[PART_OF_SPEECH_COLUMN].append(value)
            joined = {key: GLOSS_SEPARATOR.join(dict.fromkeys(v)) for key, v in values.items()}
            entry_id = normalize_line(entry.get("id") or entry.get("guid") or "") or str(number)
            yield Unit(entry_id, headwords | joined)

    units = UnitStore(iterate_units())
    if Role.PRIMARY not in roles.values():  # a lexicon that is written in IPA only
        roles |= {name: Role.PRIMARY for name, role in roles.items() if role == Role.ANNOTATION}
    columns = [_describe_column(name, roles) for name in units.counts]
    return Document(source.name, DocumentKind.LEXICON, columns, units, "entries")


def write_lift(
    path: Path,
    languages: Sequence[str],
    entries: Iterable[LexicalEntry],
    *,
    identify_senses_by_gloss: bool = False,
) -> None:
    """Write `entries` as LIFT 0.13. The first of `languages` is that of the headwords.

    With `identify_senses_by_gloss`, a sense keeps its id when a later export reorders the senses.
    """
    tags = {
        language: make_language_tag(language, index) for index, language in enumerate(languages)
    }

    def format_text(tag: str, language: str, text: str) -> str:
        return f'<{tag} lang="{tags[language]}"><text>{escape_xml(text)}</text></{tag}>'

    def format_example(example: Example, language: str) -> str:
        source = format_text("form", languages[0], example.source.text)
        target = format_text("form", language, example.target.text)
        return (
            f'<example source="{escape_xml(example.reference)}">{source}'
            f'<translation type="Free translation">{target}</translation>'
            f'<note type="reference">{format_text("form", language, example.reference)}</note>'
            "</example>"
        )

    def iterate_lines() -> Iterator[str]:
        yield f'{XML_DECLARATION}<lift version="0.13" producer="fewglot">\n'
        homograph_counts: dict[str, int] = defaultdict(int)
        for entry in entries:
            homograph_counts[entry.headword] += 1
            # A stable GUID lets FLEx merge a second import with the first.
            key = f"fewglot/{languages[0]}/{entry.headword}/{homograph_counts[entry.headword]}"
            guid = uuid.uuid5(uuid.NAMESPACE_URL, key)
            yield f'<entry id="{escape_xml(entry.headword)}_{guid}" guid="{guid}">\n'
            form = format_text("form", languages[0], entry.headword)
            yield f"  <lexical-unit>{form}</lexical-unit>\n"
            for variant in entry.variants:
                yield f"  <variant>{format_text('form', languages[0], variant)}</variant>\n"
            for index, glosses in enumerate(entry.senses):
                sense_key = json.dumps(dict(glosses)) if identify_senses_by_gloss else str(index)
                yield f'  <sense id="{uuid.uuid5(guid, sense_key)}">\n'
                if entry.part_of_speech:
                    yield f'    <grammatical-info value="{escape_xml(entry.part_of_speech)}"/>\n'
                for language, gloss in glosses.items():
                    yield f"    {format_text('gloss', language, gloss)}\n"
                if entry.evidence:
                    language, (note, examples) = next(iter(glosses)), entry.evidence[index]
                    yield f"    <note>{format_text('form', language, note)}</note>\n"
                    yield from (f"    {format_example(item, language)}\n" for item in examples)
                yield "  </sense>\n"
            yield "</entry>\n"
        yield "</lift>\n"

    write_lines(path, iterate_lines())


def _iterate_forms(element: Element, xpath: str) -> Iterator[tuple[str, str]]:
    for form in element.xpath(xpath):
        if text := normalize_line(get_text(form.find("text"))):
            yield form.get("lang") or "und", text


def _describe_column(name: str, roles: dict[str, Role]) -> Column:
    if name in roles:
        private_use_name = name.partition("qaa-x-")[2]
        aliases = (private_use_name,) if private_use_name else ()
        return Column(name, roles[name], aliases, names_language=True)
    language = name.removeprefix(_DEFINITION_PREFIX)
    if language != name and language not in roles:  # definitions stand in for missing glosses
        return Column(name, Role.TRANSLATION, (language,), names_language=True)
    return Column(name, Role.PART_OF_SPEECH if name == PART_OF_SPEECH_COLUMN else Role.ANNOTATION)
