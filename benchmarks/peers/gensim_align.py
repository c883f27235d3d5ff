"""A dictionary with gensim: skip-gram on each text, then a linear map fitted on a word list."""

import lzma
import os
import sys

from gensim.models import TranslationMatrix, Word2Vec
from gensim.utils import tokenize


def train_vectors(file: str):
    with lzma.open(file, "rt", encoding="utf-8") as lines:
        sentences = [list(tokenize(line, lower=True)) for line in lines]
    return Word2Vec(sentences, sg=1, epochs=20, workers=len(os.sched_getaffinity(0))).wv


source, target = map(train_vectors, sys.argv[1:3])
with lzma.open(sys.argv[3], "rt", encoding="utf-8") as rows:
    pairs = [
        (word, translation)
        for word, translation in map(str.split, rows)
        if word in source and translation in target
    ]
mapping = TranslationMatrix(source, target, pairs)
words = source.index_to_key
# Without global correction, a few hubs are the nearest neighbours of most words.
entries = mapping.translate(
    words[:2_000],
    topn=1,
    gc=True,
    sample_num=len(words),
    source_lang_vec=source,
    target_lang_vec=target,
)
for word, (best,) in entries.items():
    print(word, best, sep="\t")
