"""In-memory data types: corpora, bitexts, sentences, vocabularies, vectors and batches."""
