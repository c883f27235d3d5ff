"""The parser's tag and label vocabularies, and the other contents of vocabularies.json."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from pydantic import BaseModel, Field

from fewglot.data.sentence import BLANK, Sentence, strip_relation_subtype
from fewglot.parse.clitics import Clitics
from fewglot.parse.encoders.sources import EncoderOrigin
from fewglot.parse.model.calibration import ArcCalibration
from fewglot.parse.tokenizer import Tokenizer
from fewglot.storage.directory import VOCABULARIES_FILE, ModelDirectory
from fewglot.text.orthography import OrthographyProfile, read_model_profiles, read_orthographies

ROOT_LABEL = "root"
_FALLBACK_LABEL = "dep"


class ParserVocabulary(BaseModel, frozen=True, extra="forbid"):
    """What a parser saves besides its weights and settings."""

    encoder: EncoderOrigin
    tags: list[str] = []
    labels: list[str] = []
    """Excludes `root`, which follows from the head and is never predicted."""
    clitics: dict[str, Clitics] = {}
    calibration: ArcCalibration = ArcCalibration()
    encoded: int = 0
    """The encoded chunk count: how many fitted in the time budget. A resumed run reuses it."""
    orthographies: dict[str, OrthographyProfile] = Field(default={}, exclude=True)
    """The content of orthography.json. It is empty for a parser of format 3 or 4."""

    @classmethod
    def from_directory(cls, directory: ModelDirectory) -> Self:
        """Read vocabularies.json and orthography.json of the parser in `directory`."""
        saved = read_orthographies(directory)
        profiles = read_model_profiles(directory) | saved if saved else {}
        return directory.read_json(VOCABULARIES_FILE, cls).replace_orthographies(profiles)

    def replace_orthographies(self, profiles: Mapping[str, OrthographyProfile]) -> Self:
        """Return a copy whose `orthographies` are `profiles`."""
        return self.model_copy(update={"orthographies": dict(profiles)})

    def override_clitics(self, languages: Iterable[str]) -> Self:
        """Return a copy in which the profiles of `languages` replace their treebanks' clitics."""
        clitics = dict(self.clitics)
        for language in set(languages) & set(clitics):
            sides = self.orthographies[language].clitics
            clitics[language] = Clitics(
                before=[clitic for clitic, side in sides.items() if side == "right"],
                after=[clitic for clitic, side in sides.items() if side == "left"],
                common_words=clitics[language].common_words,
            )
        return self.model_copy(update={"clitics": clitics})

    def build_tokenizer(self) -> Tokenizer:
        """Return the tokenizer with these clitics and profiles."""
        return Tokenizer(self.clitics, self.orthographies)

    def extend_with_trees(self, trees: Mapping[str, Sequence[Sentence]], subtypes: bool) -> Self:
        """Return a copy with the new tags, labels and clitics of `trees`. Old IDs are stable."""
        sentences = [sentence for treebank in trees.values() for sentence in treebank]
        tags = Counter(tag for sentence in sentences for tag in sentence.tags)
        labels = Counter(
            label if subtypes else strip_relation_subtype(label)
            for sentence in sentences
            for head, label in zip(sentence.heads, sentence.labels, strict=True)
            if head > 0 and strip_relation_subtype(label) != ROOT_LABEL
        )
        get_profile = self.build_tokenizer().get_profile
        estimated_clitics = {
            name: Clitics.from_sentences(treebank, get_profile(name).fold_case)
            for name, treebank in trees.items()
        }
        existing_clitics = {
            language: clitics.remove_private_words()
            for language, clitics in self.clitics.items()
            if clitics.before or clitics.after
        }
        changes = {
            "tags": _append_new_names(self.tags, tags),
            "labels": _append_new_names(self.labels, labels) or [_FALLBACK_LABEL],
            "clitics": estimated_clitics | existing_clitics,
            "encoded": 0,
        }
        return self.model_copy(update=changes)


def _append_new_names(existing_names: list[str], counts: Counter[str]) -> list[str]:
    return existing_names + [
        name for name, _ in counts.most_common() if name not in [*existing_names, BLANK]
    ]
