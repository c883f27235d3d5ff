"""Word links with eflomal's defaults: SOURCE TARGET FORWARD_LINKS REVERSE_LINKS PREFIX_LENGTH."""

import sys
from pathlib import Path

from eflomal import Aligner

source_path, target_path, forward_path, reverse_path, prefix_length = sys.argv[1:]
aligner = Aligner(source_prefix_len=int(prefix_length), target_prefix_len=int(prefix_length))
with (
    Path(source_path).open(encoding="utf-8") as source,
    Path(target_path).open(encoding="utf-8") as target,
):
    aligner.align(source, target, links_filename_fwd=forward_path, links_filename_rev=reverse_path)
