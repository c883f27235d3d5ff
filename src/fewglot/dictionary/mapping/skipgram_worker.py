"""The fastText subprocess. Its only argument is the path of a JSON job description."""

import json
import os
import sys
from pathlib import Path

import numpy as np
lazy import fasttext


def main() -> None:
    """Train skip-gram on the job's `text` file, and save the vectors of `words` to `matrix`."""
    job = json.loads(Path(sys.argv[1]).read_text())
    cpu_count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    # train_unsupervised has no seed parameter, but it forwards these defaults.
    fasttext.FastText.unsupervised_default["seed"] = job["seed"] % 2**30
    model = fasttext.train_unsupervised(
        job["text"],
        model="skipgram",
        dim=job["dimensions"],
        epoch=job["epochs"],
        minCount=job["min_count"],
        ws=job["window"],
        neg=job["negatives"],
        lr=job["learning_rate"],
        t=job["subsampling"],
        minn=min(job["shortest_ngram"], job["longest_ngram"]),
        maxn=job["longest_ngram"],
        bucket=job["buckets"],
        thread=job["threads"] or cpu_count,
        label=" ",  # no token has this prefix, so none is parsed as a label
    )
    np.save(job["matrix"], np.stack([model.get_word_vector(word) for word in job["words"]]))


if __name__ == "__main__":
    main()
