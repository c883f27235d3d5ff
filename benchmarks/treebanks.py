"""The treebanks of the parsing benchmarks, the published scores, and an encoder cache."""

from pathlib import Path

from common import get_data_file

from fewglot.parse.encoders.pretrained import PretrainedEncoder

AUXILIARY_LANGUAGES = ["fr", "pt", "es", "ru", "de", "la"]
OTHER_TEST_SETS = {"ar", "hi", "ru", "cs"}
"""Their test sets here are not the paper's, so the mean over 25 languages leaves them out."""

_PUBLISHED_FIELDS = """
en 92.77/90.86 no 85.43/78.76 sv 85.44/78.33 fr 85.91/81.63 pt 83.43/73.88 da 82.36/73.86
es 81.38/73.29 it 87.41/82.67 hr 74.20/63.55 ca 80.75/71.78 pl 82.48/70.54 uk 71.21/62.84
sl 75.50/63.65 nl 76.89/68.76 bg 87.61/75.94 ru 72.88/62.94 de 79.08/70.26 he 65.30/55.76
cs 74.56/64.17 ro 76.06/63.78 sk 77.86/68.28 id 57.30/50.70 lv 75.62/54.29 fi 71.74/53.79
et 71.25/51.16 ar 50.95/39.57 la 52.20/38.28 ko 38.98/21.54 hi 46.10/34.74
""".split()  # noqa: SIM905
PUBLISHED_SCORES = {
    language: tuple(map(float, scores.split("/")))
    for language, scores in zip(_PUBLISHED_FIELDS[::2], _PUBLISHED_FIELDS[1::2], strict=True)
}
"""UAS and LAS of Ahmad et al. 2019: SelfAtt-Graph on mBERT and gold tags, with Russian."""
COMPARABLE_LANGUAGES = [
    language for language in PUBLISHED_SCORES if language not in OTHER_TEST_SETS
]


def get_english_treebank(split: str) -> Path:
    """Return the path of the `split` of UD English EWT: `train`, `dev` or `test`."""
    return get_data_file(f"ud/en_ewt-ud-{split}.conllu.xz")


def list_test_files(language: str) -> list[Path]:
    return sorted(get_data_file("ud").glob(f"{language}_*-test.conllu.xz"))


def list_auxiliary_files(language: str) -> list[Path]:
    return sorted(get_data_file("ud/auxiliary").glob(f"{language}_*.conllu.xz"))


def enable_encoder_cache() -> dict:
    """Patch `PretrainedEncoder` to cache its output across parsers, and return the cache."""
    encode, cache = PretrainedEncoder.encode_sentences, {}

    def encode_with_cache(encoder, sentences, languages=()):
        keys = [(encoder.settings, tuple(words)) for words in sentences]
        if missing_keys := [key for key in keys if key not in cache]:
            cache.update(
                zip(
                    missing_keys, encode(encoder, [words for _, words in missing_keys]), strict=True
                )
            )
        return [cache[key] for key in keys]

    PretrainedEncoder.encode_sentences = encode_with_cache
    return cache
