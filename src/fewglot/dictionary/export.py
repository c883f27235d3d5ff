"""Export of aligned vectors as word2vec text files, one per language."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from fewglot.config import FilePath
from fewglot.data.vectors import WordVectors
from fewglot.dictionary import DICTIONARY_SUFFIXES
from fewglot.dictionary.result import LinearMap
from fewglot.errors import UserError
from fewglot.formats.decoding import Encodings
from fewglot.formats.text import escape_file_name, read_raw_lines
from fewglot.formats.word2vec import VectorRow, read_vector_rows, write_vectors
from fewglot.storage.exports import write_export

_BATCH_SIZE = 10_000


def export_vectors(
    sources: Mapping[str, WordVectors | tuple[FilePath, LinearMap]],
    output: FilePath,
    overwrite: bool,
    encoding: Encodings,
) -> dict[str, FilePath]:
    """Write `sources` to the directory `output` and return the file paths by language.

    A source is aligned vectors, or a word2vec file to stream through its mapping.
    """
    if Path(output).suffix.lower() in DICTIONARY_SUFFIXES:
        raise UserError(
            "vectors are exported to a directory. For a dictionary, call `export_dictionary`.",
            code="unknown_output_format",
            path=output,
        )
    output_files: dict[str, FilePath] = {
        language: Path(output) / f"{escape_file_name(language)}.vec" for language in sources
    }
    input_files = [source[0] for source in sources.values() if isinstance(source, tuple)]
    writers = {}
    for language, source in sources.items():
        if isinstance(source, tuple):
            rows = _iterate_mapped_rows(*source, encoding)
        else:
            rows = source.iterate_rows()
        writers[Path(output_files[language])] = partial(write_vectors, rows=rows)
    write_export(Path(output), writers, overwrite, input_files)
    return output_files


def _iterate_mapped_rows(
    file: FilePath, mapping: LinearMap, encoding: Encodings
) -> Iterator[VectorRow]:
    rows = read_vector_rows(read_raw_lines(file, encoding), file)
    while batch := list(islice(rows, _BATCH_SIZE)):
        words, vectors = zip(*batch, strict=True)
        if len(vectors[0]) != len(mapping.matrix):
            raise UserError(
                f"the vectors have {len(vectors[0])} dimensions, and the alignment has "
                f"{len(mapping.matrix)}. Give vectors from the model whose vectors were aligned.",
                code="dimension_mismatch",
                parameter="vectors",
                path=file,
            )
        yield from zip(words, mapping.map_vectors(np.stack(vectors)), strict=True)
