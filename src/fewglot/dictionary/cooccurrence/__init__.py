"""Dictionary induction from co-occurrence counts and spelling similarity."""
