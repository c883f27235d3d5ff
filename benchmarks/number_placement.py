"""Counts the generated sentences in whose translation every number stays with its noun.

python benchmarks/number_placement.py MODEL [--split test] [--spelled-out] [--show-failures]

MODEL translates between en, fr and de. A sentence has two or three numbers. A number is with its
noun if a translation of that noun follows it, directly or after adjectives. A mistranslated or
omitted noun therefore counts as a failure. A second count is for numbers that are labels, as in
`room 12`: these must follow a translation of their noun.
"""

import argparse
import re
from itertools import batched, permutations, product
from random import Random
from typing import NamedTuple

import fewglot

LANGUAGES = "en", "fr", "de"

type Entry = dict[str, list[str]]


def parse_table(text: str) -> list[Entry]:
    """Return an entry for every three cells (en, fr, de). Sources use a cell's first form."""
    cells = (cell.strip().split("/") for cell in re.split(r"[|\n]", text.strip()))
    rows = batched(cells, len(LANGUAGES), strict=True)
    return [dict(zip(LANGUAGES, row, strict=True)) for row in rows]


PEOPLE = parse_table("""
men/guys | hommes/gars | Männer
women/ladies | femmes/dames | Frauen/Damen
children/kids | enfants | Kinder
boys | garçons | Jungen/Jungs
girls | filles/fillettes | Mädchen
people/persons/individuals | personnes/gens/jeunes/asiatiques | Personen/Menschen/Leute
dogs | chiens | Hunde
workers | ouvriers/travailleurs | Arbeiter
players | joueurs/joueuses | Spieler
friends | amis/amies | Freunde
adults | adultes | Erwachsene
musicians | musiciens | Musiker
""")
OBJECTS = parse_table("""
cars | voitures | Autos/Wagen
chairs | chaises | Stühle
trees | arbres | Bäume
flowers | fleurs | Blumen
balloons/balls | ballons | Ballons/Luftballons
bags | sacs | Taschen/Tüten
horses | chevaux | Pferde
boats | bateaux | Boote
tables | tables | Tische
flags | drapeaux | Flaggen/Fahnen
""")
# The French forms are the same for both genders. Only `jeunes` precedes its noun.
PEOPLE_ADJECTIVES = parse_table("""
young | jeunes | junge
Asian | asiatiques | asiatische
""")
OBJECT_ADJECTIVES = parse_table("""
red | rouges | rote
yellow | jaunes | gelbe
""")
# {p} is a noun phrase with a noun from PEOPLE, and {o} one with a noun from OBJECTS.
TEMPLATES = {
    "validation": parse_table("""
{p}, {p} and {p} are walking.
    {p}, {p} et {p} marchent.
    {p}, {p} und {p} gehen.
{p} and {p} are sitting on a bench.
    {p} et {p} sont assis sur un banc.
    {p} und {p} sitzen auf einer Bank.
{p} are looking at {o}.
    {p} regardent {o}.
    {p} betrachten {o}.
A man sees {p} and {o}.
    Un homme voit {p} et {o}.
    Ein Mann sieht {p} und {o}.
There are {p} and {p} in the park.
    Il y a {p} et {p} dans le parc.
    Im Park sind {p} und {p}.
{p} with {o} watch {p}.
    {p} avec {o} regardent {p}.
    {p} ohne {o} beobachten {p}.
On the beach, {p} play with {p}.
    Sur la plage, {p} jouent avec {p}.
    Am Strand spielen {p} gegen {p}.
A picture of {o}, {o} and {p}.
    Une photo de {o}, {o} et {p}.
    Ein Bild zeigt {o}, {o} und {p}.
"""),
    "test": parse_table("""
{p} and {p} stand in front of {o}.
    {p} et {p} sont debout devant {o}.
    {p} und {p} laufen um {o}.
{p} are holding {o}.
    {p} tiennent {o}.
    {p} halten {o}.
A woman is waiting with {p} and {p}.
    Une femme attend avec {p} et {p}.
    Eine Frau wartet auf {p} und {p}.
{p} are running while {p} watch.
    {p} courent tandis que {p} regardent.
    {p} rennen, während {p} zusehen.
In the street, there are {o}, {p} and {o}.
    Dans la rue, il y a {o}, {p} et {o}.
    Auf der Straße sind {o}, {p} und {o}.
{p} walk past {o} near a building.
    {p} passent devant {o} près d'un bâtiment.
    {p} sehen {o} neben einem Gebäude.
A group of {p} is talking to {p}.
    Un groupe de {p} parle à {p}.
    Eine Gruppe fotografiert {p} und {p}.
{p}, {p} and {p} pose for a photo.
    {p}, {p} et {p} posent pour une photo.
    {p}, {p} und {p} posieren für ein Foto.
"""),
}
NUMBERS = [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 37, 64, 150]
NUMERALS = parse_table("""
two | deux | zwei
three | trois | drei
four | quatre | vier
five | cinq | fünf
""")
ADJECTIVE_PROBABILITY = 0.3
ADJECTIVE_STEMS = parse_table("""
young/little/small/asian/red/yellow/white/black/blue/green/orange/pink/purple/brown
    jeune/petit
    jung/klein/asiatisch/rot/gelb/weiß/schwarz/blau/grün/braun
""")[0]
"""What may stand between a number and its noun. The adjective's translation is not measured."""
LABEL_NOUNS = parse_table("""
number | numéro/nombre | Nummer/Zahl/Nr.
room | salle/pièce/chambre | Raum/Zimmer
table | table | Tisch
bus | bus/autobus | Bus
platform/dock | quai/plateforme/plate-forme | Bahnsteig/Plattform/Podest
""")
LABEL_TEMPLATES = parse_table("""
A man is waiting near {}.
    Un homme attend près de {}.
    Ein Mann wartet neben {}.
A woman stands in front of {} with a dog.
    Une femme est debout devant {} avec un chien.
    Eine Frau steht vor {} mit einem Hund.
Behind {}, a boy is playing.
    Derrière {}, un garçon joue.
    Hinter {} spielt ein Junge.
A girl looks at {} in the city.
    Une fille regarde {} dans la ville.
    Ein Mädchen betrachtet {} in der Stadt.
""")


class Phrase(NamedTuple):
    number: Entry
    adjective: Entry | None
    noun: Entry

    def format_words(self, language: str) -> str:
        words = [entry[language][0] for entry in self if entry]
        if language == "fr" and self.adjective and words[1] != "jeunes":
            words = [words[0], words[2], words[1]]
        return " ".join(words)

    def is_intact(self, translation: str, language: str) -> bool:
        """Return whether `translation` has the number before the plural noun (or dative -n)."""
        modifier = "|".join(ADJECTIVE_STEMS[language])
        noun = "|".join(self.noun[language])
        pattern = rf"\b{self.number[language][0]} (({modifier})\w* )*({noun})n?\b"
        return re.search(pattern, translation, re.IGNORECASE) is not None


def generate_sentence(
    template: str, language: str, spelled_out: bool, rng: Random
) -> tuple[str, list[Phrase]]:
    """Return `template` filled with random noun phrases of `language`, and those phrases."""
    kinds = re.findall(r"\{(\w)\}", template)
    digit_entries = [{name: [str(value)] for name in LANGUAGES} for value in NUMBERS]
    nouns = {"p": rng.sample(PEOPLE, 3), "o": rng.sample(OBJECTS, 3)}
    adjectives = {"p": PEOPLE_ADJECTIVES, "o": OBJECT_ADJECTIVES}
    phrases = [
        Phrase(
            number,
            rng.choice(adjectives[kind]) if rng.random() < ADJECTIVE_PROBABILITY else None,
            nouns[kind].pop(),
        )
        for kind, number in zip(
            kinds, rng.sample(NUMERALS if spelled_out else digit_entries, len(kinds)), strict=True
        )
    ]
    text = re.sub(r"\{\w\}", "{}", template).format(
        *(phrase.format_words(language) for phrase in phrases)
    )
    return text[0].upper() + text[1:], phrases


def count_intact_labels(translator: fewglot.Translator, source: str, target: str) -> str:
    """Return "N of M": how many labels such as `room 12` survive translation."""
    cases = list(product(LABEL_TEMPLATES, LABEL_NOUNS))
    texts = [template[source][0].format(f"{noun[source][0]} 12") for template, noun in cases]
    translations = translator.translate(texts, source, target)
    intact_count = sum(
        any(f"{form} 12".lower() in translation.lower() for form in noun[target])
        for (_, noun), translation in zip(cases, translations, strict=True)
    )
    return f"{intact_count} of {len(cases)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--split", choices=list(TEMPLATES), default="validation")
    parser.add_argument("--sentences", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--spelled-out", action="store_true", help="numerals, as a reference")
    parser.add_argument("--show-failures", action="store_true")
    options = parser.parse_args()
    translator = fewglot.load(options.model, device="cpu")
    for source, target in permutations(translator.languages, 2):
        rng = Random(f"{options.split} {options.seed}")
        templates = rng.choices(TEMPLATES[options.split], k=options.sentences)
        cases = [
            generate_sentence(template[source][0], source, options.spelled_out, rng)
            for template in templates
        ]
        translations = translator.translate([text for text, _ in cases], source, target)
        failures = [
            f"  {text} -> {translation}"
            for (text, phrases), translation in zip(cases, translations, strict=True)
            if not all(phrase.is_intact(translation, target) for phrase in phrases)
        ]
        labels = count_intact_labels(translator, source, target)
        print(f"{source}-{target}: {len(cases) - len(failures)} of {len(cases)}, labels {labels}")
        if options.show_failures:
            print(*failures, sep="\n")


if __name__ == "__main__":
    main()
