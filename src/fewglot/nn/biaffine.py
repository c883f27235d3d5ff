"""Deep biaffine scores between dependents and heads (Dozat and Manning 2017)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewglot.nn.dropout import Dropout


class Biaffine(nn.Module):
    """Biaffine attention between left and right states.

    `first` and `second` are the left and right projections. A constant 1 is appended to each
    result, so that one weight tensor also contains the linear and bias terms.
    """

    def __init__(
        self, input_widths: tuple[int, int], hidden_width: int, output_count: int, dropout: float
    ) -> None:
        super().__init__()
        self.first, self.second = (nn.Linear(width, hidden_width) for width in input_widths)
        self.weights = nn.Parameter(torch.zeros(output_count, hidden_width + 1, hidden_width + 1))
        self.dropout = Dropout(dropout)

    def project_queries(self, states: Tensor) -> Tensor:
        """Map left `states` to (..., outputs, hidden width + 1), to be multiplied with the keys."""
        features = self._compute_features(self.first(states))
        queries = functional.linear(features, self.weights.flatten(0, 1))
        return queries.view(*states.shape[:-1], *self.weights.shape[:2])

    def project_keys(self, states: Tensor) -> Tensor:
        """Map right `states`, (..., width), to (..., hidden width + 1)."""
        return self._compute_features(self.second(states))

    def score_all_pairs(self, left_states: Tensor, right_states: Tensor) -> Tensor:
        """Return (rows, left length, right length) scores for (rows, length, width) states.

        The module must have one output.
        """
        queries = self.project_queries(left_states)[:, :, 0]
        return (queries @ self.project_keys(right_states).mT).float()

    def score_aligned_pairs(self, left_states: Tensor, right_states: Tensor) -> Tensor:
        """Return (..., outputs): the scores of each left state with the corresponding right one."""
        queries, keys = self.project_queries(left_states), self.project_keys(right_states)
        return (queries * keys[..., None, :]).sum(dim=-1).float()

    def _compute_features(self, projected: Tensor) -> Tensor:
        return functional.pad(self.dropout(functional.elu(projected)) / 2, (0, 1), value=1)
