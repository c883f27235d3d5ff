"""Dictionary induction from sentence pairs."""
