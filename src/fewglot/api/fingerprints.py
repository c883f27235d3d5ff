"""Hashes of a translator's training pairs, by which fine-tuning detects new pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fewglot.data.bitext import Bitext
from fewglot.storage.directory import PAIR_FINGERPRINTS_FILE, ModelDirectory, NamedArrays

SHARED_NETWORK = "shared"


@dataclass(frozen=True)
class PairFingerprints:
    """The hashes of the training pairs of each network in a model directory."""

    by_network: NamedArrays = field(default_factory=dict)
    """For the shared network and for each fine-tuned direction, its sorted hashes."""

    @classmethod
    def from_directory(cls, directory: ModelDirectory) -> Self:
        """Return the fingerprints saved in `directory`, which may be empty."""
        if not directory.has_file(PAIR_FINGERPRINTS_FILE):
            return cls()
        return cls(directory.read_arrays(PAIR_FINGERPRINTS_FILE)[0])

    def save_to_directory(self, directory: ModelDirectory) -> None:
        """Write the fingerprints to `directory`, unless there are none."""
        if any(map(len, self.by_network.values())):
            directory.write_arrays(PAIR_FINGERPRINTS_FILE, self.by_network)

    def get_hashes(self, network: str) -> set[int]:
        """Return the hashes of `network`, which include those of the shared network."""
        names = self.by_network.keys() & {SHARED_NETWORK, network}
        return {value for name in names for value in self.by_network[name].tolist()}

    def add_pairs(self, bitexts: Sequence[Bitext], network: str = SHARED_NETWORK) -> Self:
        """Return a copy in which `network` has learned `bitexts` too."""
        added = np.concatenate([np.zeros(0, np.int64), *map(Bitext.compute_fingerprints, bitexts)])
        hashes = np.union1d(self.by_network.get(network, added), added)
        return type(self)(self.by_network | {network: hashes})
