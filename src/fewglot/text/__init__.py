"""String processing: normalization, tokenization, orthography and subwords."""
