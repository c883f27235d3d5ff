"""The maximum-likelihood update that all translation tasks share."""

from collections.abc import Iterator, Sequence

from torch import Tensor
from torch.optim import Optimizer

from fewglot.text.special_tokens import PAD
from fewglot.training.task import Update
from fewglot.translate.model.network import TranslationBatch, TranslationNetwork


def build_likelihood_update(
    network: TranslationNetwork,
    optimizers: Sequence[Optimizer],
    batches: Sequence[TranslationBatch],
    label_smoothing: float,
    by_sentence: bool,
) -> Update:
    """Return the update in which `optimizers` minimize the loss of `network` on `batches`.

    The cross-entropy with `label_smoothing` is averaged over sentences if `by_sentence`, and
    otherwise over target tokens.
    """
    token_count = sum(int((batch.targets != PAD).sum()) for batch in batches)
    normalizer = sum(len(batch.targets) for batch in batches) if by_sentence else token_count

    def iterate_losses(shard: slice) -> Iterator[Tensor]:
        shard_batches = (batch.select_rows(shard) for batch in batches)
        return (
            network.compute_loss(batch, label_smoothing) / normalizer
            for batch in shard_batches
            if len(batch.targets)
        )

    return Update(optimizers, iterate_losses, token_count)
