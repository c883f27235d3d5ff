"""Surface-token F1 of `fewglot parse universal` on the `# text` of treebanks, without its encoder.

Usage: python benchmarks/parsing_tokens.py [MAX_SENTENCES]
"""

import sys
from collections import defaultdict
from collections.abc import Sequence

from common import get_data_file
from orthography import compute_token_f1, read_surface_tokens

from fewglot.parse import UNIVERSAL_PARSER_DIRECTORY
from fewglot.parse.model.vocabulary import ParserVocabulary
from fewglot.parse.reading import ParserInput
from fewglot.parse.tokenizer import Tokenizer
from fewglot.storage.directory import ModelDirectory

TREEBANKS_WITH_CONTRACTIONS = "en_ewt", "fr_gsd", "it_isdt", "ca_ancora"


def tokenize_texts(
    texts: Sequence[str], tokenizer: Tokenizer, language: str | None
) -> list[list[str]]:
    tokens = defaultdict(list)
    for sentence in ParserInput.from_lines(texts, "texts").read_sentences(tokenizer, language):
        tokens[sentence.line_number - 1] += sentence.forms
    return [tokens[index] for index in range(len(texts))]


def main(max_sentences: int | None = None) -> None:
    vocabulary = ParserVocabulary.from_directory(ModelDirectory(UNIVERSAL_PARSER_DIRECTORY))
    version_1, tokenizer = Tokenizer(vocabulary.clitics), vocabulary.build_tokenizer()
    paths = sorted(get_data_file("ud-low").glob("*.conllu.xz"))
    paths += [get_data_file(f"ud/{n}-ud-test.conllu.xz") for n in TREEBANKS_WITH_CONTRACTIONS]
    print("| Treebank | Version 1 | Version 2 | Version 1, --lang | Version 2, --lang |")
    for path in paths:
        texts, expected = zip(*list(read_surface_tokens(path))[:max_sentences], strict=True)
        scores = [
            compute_token_f1(expected, tokenize_texts(texts, candidate, language))
            for language in (None, path.name.partition("_")[0])
            for candidate in (version_1, tokenizer)
        ]
        print(f"| {path.name.partition('-')[0]} | {' | '.join(f'{s:.2f}' for s in scores)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
