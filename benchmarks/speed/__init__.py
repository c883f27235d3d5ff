"""The comparisons that compare.py runs."""
