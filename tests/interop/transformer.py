"""A small decoder-like network: a table, normalized products that share an input, a tied head."""

from types import SimpleNamespace

import numpy as np
from support import node, normal, save_feeds, save_model


def tiny_transformer(folder, width=64, outlier=30.0, offset=0.0):
    """One channel of each normalized value is `outlier` times as wide as the others."""
    rng = np.random.default_rng(width)
    gains = np.ones(width, np.float32)
    gains[3] = outlier
    calm = (1 / gains)[:, None] / np.sqrt(width, dtype=np.float32)
    weights = {
        "table": normal(rng, 96, width),
        "gains": gains,
        "shifts": np.full(width, offset, np.float32),
        "w_left": normal(rng, width, width) * calm,
        "w_right": normal(rng, width, width) * calm,
        "b_left": normal(rng, width),
        "b_right": normal(rng, width),
        "w_down": normal(rng, width, width, scale=width**-0.5),
    }
    nodes = [
        node("Gather", "table ids", "embed"),
        node("LayerNormalization", "embed gains shifts", "norm"),
        node("MatMul", "norm w_left", "left"),
        node("Add", "left b_left", "left_biased"),
        node("MatMul", "norm w_right", "right"),
        node("Add", "right b_right", "right_biased"),
        node("Mul", "left_biased right_biased", "gated"),
        node("MatMul", "gated w_down", "down"),
        node("Transpose", "table", "tied", perm=[1, 0]),
        node("MatMul", "down tied", "head"),
    ]
    feeds = [{"ids": rng.integers(0, 96, (1, 12))} for _ in range(12)]
    return SimpleNamespace(
        model=save_model(folder / "model.onnx", nodes, feeds[0], weights),
        data=save_feeds(folder / "data.npz", feeds),
        feeds=feeds,
        weights=weights,
    )
