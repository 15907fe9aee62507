"""One block of a text encoder, spelled as PyTorch exports it, with open lengths."""

import numpy as np
from chains import declare_outputs
from networks import Network
from onnx import TensorProto
from support import node, normal, open_model


def padded(feed, length):
    return {name: np.pad(x, [(0, 0), (0, length - x.shape[1])]) for name, x in feed.items()}


def tiny_encoder(folder, lengths):
    rng = np.random.default_rng(0)
    weights = {name: normal(rng, 16, 16, scale=0.25) for name in ("wq", "wk", "wv", "wo")}
    weights |= {"words": normal(rng, 20, 16), "places": normal(rng, 32, 16, scale=0.3)}
    weights |= {"gamma": 1 + normal(rng, 16, scale=0.1), "beta": normal(rng, 16, scale=0.1)}
    numbers = {"one": 1, "two": 2, "half": 0.5, "root2": 2**0.5, "eps": 1e-12, "least": -3.4e38}
    weights |= {name: np.float32(value) for name, value in numbers.items()}
    weights |= {"zero": np.int64(0), "step": np.int64(1), "second": np.int64([1])}
    nodes = [
        node("Shape", "input_ids", "shape"),
        node("Gather", "shape step", "length"),
        node("Range", "zero length step", "positions"),
        node("Gather", "places positions", "place"),
        node("Gather", "words input_ids", "word"),
        node("Add", "word place", "x"),
        node("ReduceMean", "x", "mean", axes=[-1]),
        node("Sub", "x mean", "centred"),
        node("Pow", "centred two", "square"),
        node("ReduceMean", "square", "variance", axes=[-1]),
        node("Add", "variance eps", "safe"),
        node("Sqrt", "safe", "deviation"),
        node("Div", "centred deviation", "unit"),
        node("Mul", "unit gamma", "scaled"),
        node("Add", "scaled beta", "norm"),
        node("Unsqueeze", "attention_mask second", "wide_mask"),
        node("Cast", "wide_mask", "shown", to=TensorProto.FLOAT),
        node("Sub", "one shown", "hidden"),
        node("Mul", "hidden least", "bias"),
        *(node("MatMul", f"norm w{part}", part) for part in "qkv"),
        node("Transpose", "k", "kt", perm=[0, 2, 1]),
        node("MatMul", "q kt", "scores"),
        node("Add", "scores bias", "masked"),
        node("Softmax", "masked", "shares"),
        node("MatMul", "shares v", "mixed"),
        node("Div", "mixed root2", "narrow"),
        node("Erf", "narrow", "erf"),
        node("Add", "erf one", "lifted"),
        node("Mul", "mixed lifted", "twice"),
        node("Mul", "twice half", "gelu"),
        node("MatMul", "gelu wo", "y"),
    ]
    kind = (TensorProto.INT64, ["batch", "tokens"])
    inputs = {"input_ids": kind, "attention_mask": kind}
    model = open_model(folder / "model.onnx", inputs, nodes, weights)
    declare_outputs(model)
    data = folder / "data"
    data.mkdir()
    feeds = []
    for i, length in enumerate(lengths):
        ids = rng.integers(0, 20, (1, length))
        feeds.append({"input_ids": ids, "attention_mask": np.ones_like(ids)})
        np.savez(data / f"{i:02}.npz", **feeds[-1])
    return Network(model, data, feeds)
