"""Phrase-based translation, which beats a network that has only a few thousand pairs."""
