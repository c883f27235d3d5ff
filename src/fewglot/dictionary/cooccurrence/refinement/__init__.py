"""Self-learning between words and substrings, for distant languages and rich morphology."""
