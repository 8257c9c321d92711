"""UMAP (McInnes et al. 2018) by cosine distance, with all edges moved at once.

umap-learn would bring SciPy, which transformers then imports at every start of the app.
"""

import numpy as np

from slicechat.evaluation.intervals import Values
from slicechat.evaluation.retrieval import unit_rows
from slicechat.slides.geometry import Floats

NEIGHBOURS, EPOCHS, NEGATIVES = 15, 300, 5
A, B = 1.577, 0.895  # 1 / (1 + A d^2B) is the likeness of two points, for a min_dist of 0.1


def umap(vectors: Floats) -> Values:
    """[rows, 2]"""
    unit, random = unit_rows(vectors), np.random.default_rng(0)
    places = random.normal(0, 0.01, (len(unit), 2))
    if len(unit) < 3:
        return places
    axes, spread, _ = np.linalg.svd(unit - unit.mean(axis=0), full_matrices=False)
    components = (axes * spread)[:, :2]
    places += 10 * components / max(np.abs(components).max(), 1e-6)
    graph = _fuzzy_graph(1 - unit @ unit.T)
    heads, tails = graph.nonzero()
    strengths = graph[heads, tails]
    for epoch in range(EPOCHS):
        drawn, moves = random.random(len(heads)) < strengths, np.zeros_like(places)
        apart = places[heads[drawn]] - places[tails[drawn]]
        squared = (apart**2).sum(axis=1, keepdims=True) + 1e-12
        pull = -2 * A * B * squared ** (B - 1) / (1 + A * squared**B)
        np.add.at(moves, heads[drawn], 2 * (pull * apart).clip(-4, 4))
        pushed = heads[drawn].repeat(NEGATIVES)
        apart = places[pushed] - places[random.integers(len(places), size=len(pushed))]
        squared = (apart**2).sum(axis=1, keepdims=True)
        push = 2 * B / ((0.001 + squared) * (1 + A * squared**B))
        np.add.at(moves, pushed, (push * apart).clip(-4, 4))
        places += 0.25 * (1 - epoch / EPOCHS) * moves
    return places


def _fuzzy_graph(distances: Floats) -> Values:
    count = min(NEIGHBOURS, len(distances) - 1)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argsort(axis=1)[:, :count]
    beyond = np.take_along_axis(distances, nearest, axis=1).astype(float)
    beyond -= beyond[:, :1]
    low, high = np.zeros((len(beyond), 1)), np.full((len(beyond), 1), 2.0)
    for _ in range(30):  # the scale at which each row's strengths add up to log2(count)
        scale = (low + high) / 2
        strengths = np.exp(-beyond / scale)
        is_wide = strengths.sum(axis=1, keepdims=True) > np.log2(count)
        low, high = np.where(is_wide, low, scale), np.where(is_wide, scale, high)
    graph = np.zeros(distances.shape)
    np.put_along_axis(graph, nearest, strengths, axis=1)
    return graph + graph.T - graph * graph.T
