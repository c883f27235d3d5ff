"""The special token ids that start every vocabulary: padding, beginning and end of sentence."""

PAD, BOS, EOS = range(3)
