"""Stock CTranslate2 in int8 on an export: sentencepiece, then translate_iterable.

It prints the translations, then the seconds of a loaded model for the whole file.
"""

import os
import sys
import time
from pathlib import Path

import ctranslate2
import sentencepiece

os.environ.pop("CT2_FORCE_CPU_ISA", None)  # fewglot has set it in the benchmark's process
directory, file, beam, profile = sys.argv[1:]
core_count = len(os.sched_getaffinity(0))
threads, batch_size = {
    "default": ({"intra_threads": core_count}, 128),
    "tuned": ({"inter_threads": core_count, "intra_threads": 1}, 16),
}[profile]
model = ctranslate2.Translator(directory, compute_type="int8", **threads)
tokenizer = sentencepiece.SentencePieceProcessor(f"{directory}/en.spm")
model.translate_batch([tokenizer.encode(" this call compiles kernels", out_type=str)])
start = time.perf_counter()
with Path(file).open(encoding="utf-8") as lines:
    # fewglot trains its subwords on sentences with a lower-case first letter.
    tokens = (
        tokenizer.encode(f" {line[:1].lower()}{line[1:].strip()}", out_type=str) for line in lines
    )
    for result in model.translate_iterable(tokens, max_batch_size=batch_size, beam_size=int(beam)):
        print("".join(result.hypotheses[0]).replace("▁", " ").strip())
print(time.perf_counter() - start)
