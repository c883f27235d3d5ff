"""A convolutional sentence encoder: convolutions, batch norm, max pooling and a highway layer."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional


class SentenceCnn(nn.Module):
    """Encodes a sentence as one vector, which does not depend on padding.

    `filters` maps each window size to its filter count. `words` is the embedding table.
    """

    def __init__(
        self, vocabulary_size: int, embedding_width: int, filters: Mapping[int, int]
    ) -> None:
        super().__init__()
        self.width = sum(filters.values())
        self.words = nn.Embedding(vocabulary_size, embedding_width)
        nn.init.normal_(self.words.weight, std=0.1)
        self.convolutions = nn.ModuleList(
            nn.Linear(size * embedding_width, count, bias=False) for size, count in filters.items()
        )
        self.window = max(filters)
        self.norm = nn.BatchNorm1d(self.width)
        self.highway = nn.Linear(self.width, 2 * self.width)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Map (rows, length) `ids` to (rows, width). A window starts wherever `mask` is True."""
        embeddings = functional.pad(self.words(ids) * mask[..., None], (0, 0, 0, self.window - 1))
        rows, positions = mask.nonzero().unbind(1)
        starts = rows * embeddings.shape[1] + positions
        window_indices = starts[:, None] + torch.arange(self.window, device=ids.device)
        windows = functional.embedding(window_indices, embeddings.flatten(0, 1)).flatten(1)
        features = torch.cat(
            [layer(windows[:, : layer.in_features]) for layer in self.convolutions], dim=1
        )
        features = self.norm(features.float()).relu()
        pooled = torch.segment_reduce(features, "max", lengths=mask.sum(dim=1), initial=0)
        gate, transformed = self.highway(pooled).float().chunk(2, dim=1)
        return pooled.lerp(transformed.relu(), gate.sigmoid())
