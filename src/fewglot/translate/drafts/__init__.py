"""Checked translation: names, unknown words, key terms, flags and confidence."""
