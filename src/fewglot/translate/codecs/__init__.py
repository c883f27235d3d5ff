"""Conversion between text and token ids: words, subwords and placeholders."""
