"""The maximum spanning tree with one root (Chu-Liu/Edmonds)."""

import numpy as np
from numpy.typing import NDArray

from fewglot.data.arrays import IntArray

FORBIDDEN_ARC_SCORE = -1e9
"""The score of a masked arc. It is finite, so that differences are not NaN."""
_ROOT_PENALTY = 1e6


def find_maximum_spanning_tree(scores: NDArray[np.floating]) -> IntArray:
    """Return the heads (words,) that maximize `scores` (words, 1 + words). Head 0 is the root."""
    score_matrix = np.vstack([np.zeros(len(scores) + 1), scores])
    np.fill_diagonal(score_matrix, -np.inf)
    heads = _find_maximum_spanning_forest(score_matrix.copy())
    if np.count_nonzero(heads == 0) > 1:
        score_matrix[:, 0] -= _ROOT_PENALTY  # per root, so the best tree has only one
        heads = _find_maximum_spanning_forest(score_matrix)
    return heads


def _find_maximum_spanning_forest(scores: NDArray[np.float64]) -> IntArray:
    """Select heads greedily and contract each cycle into its first node. Modifies `scores`."""
    heads = scores.argmax(axis=1)
    is_visited = [True] + [False] * (len(scores) - 1)
    contractions = []
    for start in range(1, len(scores)):
        path: dict[int, None] = {}
        node = start
        while not is_visited[node]:
            if node in path:
                members = [path.popitem()[0]]
                while members[-1] != node:
                    is_visited[members[-1]] = True
                    members.append(path.popitem()[0])
                contractions.append(_contract_cycle(scores, heads, np.array(members[::-1])))
            path[node] = None
            node = int(heads[node])
        for node in path:
            is_visited[node] = True
    for cycle, cycle_heads, entry_nodes, exit_nodes in reversed(contractions):
        outer_head = heads[cycle[0]]
        heads = np.where(heads == cycle[0], exit_nodes, heads)
        heads[cycle] = cycle_heads
        heads[entry_nodes[outer_head]] = outer_head
    word_heads: IntArray = heads[1:]
    return word_heads


def _contract_cycle(
    scores: NDArray[np.float64], heads: IntArray, cycle: IntArray
) -> tuple[IntArray, IntArray, IntArray, IntArray]:
    """Contract `cycle` in place. Return it, its heads, and each node's entry and exit in it."""
    cycle_heads = heads[cycle]
    gains = scores[cycle] - scores[cycle, cycle_heads][:, None]
    outgoing_scores = scores[:, cycle]
    scores[:, cycle] = -np.inf
    scores[:, cycle[0]] = outgoing_scores.max(axis=1)
    scores[cycle[0]] = gains.max(axis=0)
    scores[cycle[0], cycle] = -np.inf
    heads[(heads[:, None] == cycle).any(axis=1)] = cycle[0]
    heads[cycle[0]] = scores[cycle[0]].argmax()
    return cycle, cycle_heads, cycle[gains.argmax(axis=0)], cycle[outgoing_scores.argmax(axis=1)]


def list_children(heads: list[int]) -> list[list[int]]:
    """Return the dependents of the root and of each word in `heads`, from left to right."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, start=1):
        children[head].append(word)
    return children
