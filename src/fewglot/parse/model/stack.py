"""The stack-pointer decoder (Ma et al. 2018): top down, and children from left to right.

At each step the word on top of the stack points at its next child, which is pushed, or at itself,
and is popped. The root has one child, so n words take 2n steps.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewglot.nn.biaffine import Biaffine
from fewglot.nn.dropout import Dropout
from fewglot.nn.lstm import run_lstm
from fewglot.parse.model.decoding import ContextOutput, TreeScores, build_arc_mask, gather_states
from fewglot.parse.model.spanning_tree import FORBIDDEN_ARC_SCORE, list_children
from fewglot.parse.settings import ParserNetworkSettings
from fewglot.search import beam_search
from fewglot.text.special_tokens import EOS

_POINTER_OFFSET = EOS + 1
"""Beam search represents a pointer to index i as the token `_POINTER_OFFSET + i`."""
_INPUT_WIDTH = 256

type LstmState = tuple[Tensor, Tensor]


class StackDecoder(nn.Module):
    """An LSTM with a biaffine pointer. `first_cell` projects the initial cell state."""

    def __init__(self, width: int, label_count: int, settings: ParserNetworkSettings) -> None:
        super().__init__()
        hidden_size, self.beam_size = width // 2, settings.beam
        self.first_cell = nn.Linear(width, hidden_size)
        self.input = nn.Sequential(
            nn.Linear(width, min(width, _INPUT_WIDTH)), nn.ELU(), Dropout(settings.dropout)
        )
        self.lstm = nn.LSTM(min(width, _INPUT_WIDTH), hidden_size, batch_first=True)
        self.arcs = Biaffine((hidden_size, width), settings.arc_size, 1, settings.dropout)
        self.labels = Biaffine(
            (hidden_size, width), settings.label_size, label_count, settings.dropout
        )

    def build_initial_state(self, context: ContextOutput) -> LstmState:
        """Return the LSTM's hidden and cell state, computed from `context.summary`."""
        cell = self.first_cell(context.summary)[None].float()
        return cell.tanh(), cell

    def run_lstm(self, tops_and_parents: Tensor, lstm_state: LstmState) -> tuple[Tensor, LstmState]:
        """Return the outputs and new state for `tops_and_parents`: sums, (batch, steps, width)."""
        return run_lstm(self.lstm, self.input(tops_and_parents), lstm_state)

    def score_trees(self, context: ContextOutput, heads: Tensor) -> TreeScores:
        """Score the complete trees `heads` (batch, words) with teacher forcing."""
        steps = [
            torch.tensor(compute_oracle_transitions([head for head in row if head >= 0]))
            for row in heads.tolist()
        ]
        padded = nn.utils.rnn.pad_sequence(steps, batch_first=True)
        tops, parents, targets = padded.to(heads.device, non_blocking=True).unbind(dim=2)
        states = context.states
        outputs, _ = self.run_lstm(
            gather_states(states, tops) + gather_states(states, parents),
            self.build_initial_state(context),
        )
        pops, attaches = (targets == tops) & (tops > 0), targets != tops
        step_indices = torch.arange(targets.shape[1], device=heads.device).expand_as(targets)
        attachment_steps = torch.zeros_like(context.mask, dtype=torch.long)
        attachment_steps = attachment_steps.scatter(1, targets * attaches, step_indices * attaches)
        is_unattached = context.mask[:, None] & (
            attachment_steps[:, None] >= step_indices[:, :, None]
        )
        is_top = functional.one_hot(tops, states.shape[1]).bool()
        is_allowed = is_unattached | is_top
        is_allowed[:, :, 0] = False
        pointers = (
            self.arcs.score_all_pairs(outputs, states)
            .where(is_allowed, FORBIDDEN_ARC_SCORE)
            .log_softmax(dim=2)
        )
        target_scores = pointers.gather(2, targets[:, :, None])[:, :, 0]
        labels = self.labels.score_aligned_pairs(
            gather_states(outputs, attachment_steps[:, 1:]), states[:, 1:]
        )
        return TreeScores(
            target_scores.gather(1, attachment_steps[:, 1:]),
            labels,
            -target_scores.where(pops, 0).sum() / pops.sum(),
        )

    def decode_trees(self, context: ContextOutput, fixed_heads: Tensor) -> Tensor:
        """Return the heads (batch, words) that beam search finds, subject to `fixed_heads`."""
        lengths = context.mask.sum(dim=1) - 1
        hypotheses = beam_search(
            StackPointerState.from_context(self, context, fixed_heads),
            2 * lengths,
            self.beam_size,
            0,
        )
        heads = torch.full_like(fixed_heads, -1, device="cpu")
        sequences = zip(hypotheses.tokens.tolist(), lengths.tolist(), strict=True)
        for row, (tokens, word_count) in enumerate(sequences):
            targets = [token - _POINTER_OFFSET for token in tokens[: 2 * word_count]]
            heads[row, :word_count] = torch.tensor(_replay_transitions(targets))
        return heads.to(fixed_heads.device)


@dataclass
class StackPointerState:
    """The decoding state for beam search, with one row per hypothesis."""

    decoder: StackDecoder
    states: Tensor
    keys: Tensor
    arc_mask: Tensor
    """(sentences, head, child)"""
    fixed_heads: Tensor
    """(sentences, 1 + words)"""
    sentence_indices: Tensor
    lstm_state: LstmState
    stack_tops: Tensor
    parents: Tensor
    """(rows, 1 + words): -1 until a word is attached. The stack is the top and its ancestors."""

    @classmethod
    def from_context(
        cls, decoder: StackDecoder, context: ContextOutput, fixed_heads: Tensor
    ) -> StackPointerState:
        """Return the initial state for the sentences in `context`, constrained by `fixed_heads`."""
        rows = torch.arange(len(fixed_heads), device=fixed_heads.device)
        parents = torch.where(context.mask, -1, 0)
        parents[:, 0] = 0
        arc_mask = functional.pad(build_arc_mask(context.mask, fixed_heads).mT, (1, 0))
        keys = decoder.arcs.project_keys(context.states)
        fixed_heads = functional.pad(fixed_heads, (1, 0), value=-1)
        lstm_state = decoder.build_initial_state(context)
        return cls(
            decoder,
            context.states,
            keys,
            arc_mask,
            fixed_heads,
            rows,
            lstm_state,
            0 * rows,
            parents,
        )

    def decode_step(self, tokens: Tensor) -> Tensor:
        """Apply the transitions `tokens` (rows,), and return the logits of the next ones."""
        rows, sentences = torch.arange(len(tokens), device=tokens.device), self.sentence_indices
        targets = (tokens - _POINTER_OFFSET).clamp(min=0)
        pushes = targets != self.stack_tops
        self.parents[rows, targets] = self.stack_tops.where(pushes, self.parents[rows, targets])
        self.stack_tops = tops = targets.where(pushes, self.parents[rows, self.stack_tops])
        parents = self.parents[rows, tops]
        inputs = self.states[sentences, tops] + self.states[sentences, parents]
        outputs, self.lstm_state = self.decoder.run_lstm(inputs[:, None], self.lstm_state)
        queries = self.decoder.arcs.project_queries(outputs[:, 0])
        scores = (queries @ self.keys[sentences].mT)[:, 0].float()

        is_unattached = self.parents < 0
        has_pending_child = (is_unattached & (self.fixed_heads[sentences] == tops[:, None])).any(
            dim=1
        )
        is_complete = ~is_unattached.any(dim=1)
        is_allowed = is_unattached & self.arc_mask[sentences, tops]
        is_allowed[rows, tops] = (tops > 0) & ~has_pending_child & (is_complete | (parents > 0))
        logits = functional.pad(
            scores.where(is_allowed, FORBIDDEN_ARC_SCORE),
            (_POINTER_OFFSET, 0),
            value=FORBIDDEN_ARC_SCORE,
        )
        logits[:, EOS] = torch.where(is_complete & (tops == 0), 0, FORBIDDEN_ARC_SCORE)
        return logits

    def select_rows(self, rows: Tensor, same_sources: bool = False) -> None:
        """Keep the hypotheses at `rows`, in that order. `same_sources` is ignored."""
        rows = rows.flatten()
        self.sentence_indices, self.stack_tops, self.parents = (
            values[rows] for values in (self.sentence_indices, self.stack_tops, self.parents)
        )
        self.lstm_state = self.lstm_state[0][:, rows], self.lstm_state[1][:, rows]


def compute_oracle_transitions(heads: list[int]) -> list[tuple[int, int, int]]:
    """Return (stack top, its parent, pointer target) for each step that builds the tree `heads`."""
    remaining_children, parents = [iter(children) for children in list_children(heads)], [0, *heads]
    steps, top = [], 0
    for _ in range(2 * len(heads)):
        steps.append((top, parents[top], target := next(remaining_children[top], top)))
        top = parents[top] if target == top else target
    return steps


def _replay_transitions(targets: list[int]) -> list[int]:
    parents, top = [0] * (len(targets) // 2 + 1), 0
    for target in targets:
        if target != top:
            parents[target] = top
        top = parents[top] if target == top else target
    return parents[1:]
