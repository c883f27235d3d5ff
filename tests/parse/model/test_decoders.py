"""Tree decoders against exhaustive enumeration, and the context networks."""

from functools import cache
from itertools import product

import numpy as np
import pytest
import torch

from fewglot.nn.relative_attention import RelativeAttentionLayer
from fewglot.parse.encoders.pretrained import iterate_windows
from fewglot.parse.model.contexts import LstmContext
from fewglot.parse.model.decoding import ContextOutput
from fewglot.parse.model.graph import GraphDecoder
from fewglot.parse.model.spanning_tree import find_maximum_spanning_tree
from fewglot.parse.model.stack import StackDecoder, StackPointerState, compute_oracle_transitions
from fewglot.parse.settings import ParserNetworkSettings
from fewglot.text.special_tokens import BOS, EOS


def is_tree(heads):
    def reaches_root(word):
        for _ in heads:
            word = word and heads[word - 1]
        return word == 0

    return list(heads).count(0) == 1 and all(map(reaches_root, range(1, len(heads) + 1)))


@cache
def enumerate_trees(word_count):
    return np.array(list(filter(is_tree, product(range(word_count + 1), repeat=word_count))))


def build_random_decoder(decoder_class, seed, lengths, beam=5):
    torch.manual_seed(seed)
    decoder = decoder_class(8, 3, ParserNetworkSettings(arc_size=6, label_size=4, beam=beam)).eval()
    torch.nn.init.normal_(decoder.arcs.weights, std=4)
    states = torch.randn(len(lengths), 1 + max(lengths), 8)
    mask = torch.arange(states.shape[1]) <= torch.tensor(lengths)[:, None]
    return decoder.requires_grad_(False), ContextOutput(states, mask, states[:, 0])


def repeat_context(context, count):
    return ContextOutput(*(values.expand(count, *values.shape[1:]) for values in context))


@pytest.mark.parametrize("word_count", range(1, 7))
def test_spanning_tree_is_optimal_with_one_root(word_count):
    rng, trees = np.random.default_rng(word_count), enumerate_trees(word_count)
    for trial in range(150):
        scores = rng.normal(size=(word_count, word_count + 1))
        scores[:, 0] += trial % 3 - 1
        scores = scores.round() if trial % 2 else scores  # with ties
        predicted_heads = find_maximum_spanning_tree(scores)
        assert is_tree(predicted_heads.tolist())
        totals = scores[np.arange(word_count), trees].sum(axis=1)
        assert scores[np.arange(word_count), predicted_heads].sum() == pytest.approx(totals.max())


@pytest.mark.parametrize("fixed_heads", [[-1, -1, -1, -1], [-1, 0, -1, -1], [3, -1, -1, 1]])
def test_graph_decoder_is_optimal_under_fixed_heads(fixed_heads):
    trees = torch.tensor(enumerate_trees(4))
    trees = trees[
        ((trees == torch.tensor(fixed_heads)) | (torch.tensor(fixed_heads) < 0)).all(dim=1)
    ]
    for seed in range(20):
        decoder, context = build_random_decoder(GraphDecoder, seed, [4])
        totals = decoder.score_trees(repeat_context(context, len(trees)), trees).attachments.sum(
            dim=1
        )
        assert decoder.decode_trees(context, torch.tensor([fixed_heads]))[0].equal(
            trees[totals.argmax()]
        )


@pytest.mark.slow
def test_wide_beam_search_equals_exhaustive_search():
    fixed_heads = torch.full((1, 3), -1)
    for seed in range(5):
        decoder, context = build_random_decoder(StackDecoder, seed, [3], beam=30)

        def enumerate_completions(tokens, total, decoder=decoder, context=context):
            state = StackPointerState.from_context(decoder, context, fixed_heads)
            for token in tokens:
                scores = state.decode_step(torch.tensor([token]))[0].log_softmax(dim=0)
            for token in (scores > -1e6).nonzero()[:, 0].tolist():
                if token == EOS:
                    yield total, state.parents[0, 1:].tolist()
                else:
                    yield from enumerate_completions([*tokens, token], total + float(scores[token]))

        derivations = list(enumerate_completions([BOS], 0.0))
        assert {tuple(heads) for _, heads in derivations} == set(
            map(tuple, enumerate_trees(3).tolist())
        )
        assert decoder.decode_trees(context, fixed_heads)[0].tolist() == max(derivations)[1]


def test_oracle_transitions_are_depth_first_and_left_to_right():
    steps = [(top, target) for top, _, target in compute_oracle_transitions([2, 0, 4, 2])]
    assert steps == [(0, 2), (2, 1), (1, 1), (2, 4), (4, 3), (3, 3), (4, 4), (2, 2)]


@pytest.mark.parametrize("decoder_class", [GraphDecoder, StackDecoder])
@pytest.mark.slow
def test_decoding_is_batch_invariant_and_respects_fixed_heads(decoder_class):
    lengths = [1, 2, 5, 5, 5, 12]
    for seed in range(10):
        decoder, context = build_random_decoder(decoder_class, seed, lengths)
        fixed_heads = torch.full((len(lengths), 12), -1)
        fixed_heads[2, :5], fixed_heads[3, :3] = (
            torch.tensor(enumerate_trees(5)[seed * 50]),
            torch.tensor([3, 3, 5]),
        )
        predicted_heads = decoder.decode_trees(context, fixed_heads)
        assert predicted_heads[fixed_heads >= 0].equal(fixed_heads[fixed_heads >= 0])
        scores = decoder.score_trees(context, predicted_heads).attachments
        for row, length in enumerate(lengths):
            assert is_tree(predicted_heads[row, :length].tolist())
            states, mask, summary = (values[row : row + 1] for values in context)
            single_context = ContextOutput(states[:, : length + 1], mask[:, : length + 1], summary)
            assert decoder.decode_trees(single_context, fixed_heads[row : row + 1, :length])[
                0
            ].equal(predicted_heads[row, :length])
            single_scores = decoder.score_trees(
                single_context, predicted_heads[row : row + 1, :length]
            ).attachments[0]
            assert torch.allclose(single_scores, scores[row, :length], atol=1e-4)


def test_relative_attention_encodes_distance_but_not_direction():
    torch.manual_seed(0)
    layer, states = RelativeAttentionLayer(8, 2, 4, 8, 0), torch.randn(1, 15, 8)
    mask, swap = torch.ones(1, 15, dtype=torch.bool), [7, *range(1, 7), 0, *range(8, 15)]
    assert torch.allclose(layer(states.flip(1), mask).flip(1), layer(states, mask), atol=1e-5)
    assert not torch.allclose(layer(states[:, swap], mask)[:, swap], layer(states, mask), atol=1e-3)


def test_padded_lstm_equals_pytorch_bidirectional_lstm():
    torch.manual_seed(0)
    lstm_context = LstmContext(5, ParserNetworkSettings(width=8, layers=1)).eval()
    reference = torch.nn.LSTM(5, 4, batch_first=True, bidirectional=True)
    backwards = {f"{k}_reverse": v for k, v in lstm_context.backwards[0].state_dict().items()}
    reference.load_state_dict(lstm_context.forwards[0].state_dict() | backwards)
    states = torch.randn(1, 7, 5)
    padded = lstm_context(states, torch.arange(7)[None] < 4).states
    assert torch.allclose(padded[:, :4], reference(states[:, :4])[0], atol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_subword_windows_fit_and_output_each_word_once(seed):
    rng = np.random.default_rng(seed)
    subwords = [[word] * rng.integers(1, 9) for word in range(rng.integers(1, 120))]
    windows = list(iterate_windows(subwords, 32))
    assert [word for window in windows for word in window.subwords[window.output_slice]] == subwords
    assert all(sum(map(len, window.subwords)) <= 32 for window in windows)
    assert all(window.output_slice.start > 0 for window in windows[1:])
