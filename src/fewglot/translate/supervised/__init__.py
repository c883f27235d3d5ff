"""Supervised training of a subword translator on parallel text."""
