"""Small models of three layers, each with one fault planted in the middle one, named `middle`."""

import numpy as np
from support import node, normal, save_model

WIDTH = 64


class Net:
    """x -> first -> Relu -> middle -> Relu -> last, healthy until it is changed."""

    def __init__(self):
        rng = np.random.default_rng(7)
        self.weights = {name: normal(rng, WIDTH, WIDTH, scale=0.17) for name in ("w1", "w2", "w3")}
        self.weights |= {name: normal(rng, WIDTH, scale=0.1) for name in ("b1", "b2", "b3")}
        self.calibration = normal(rng, 192, WIDTH)
        self.evaluation = normal(rng, 96, WIDTH)
        self.before = []  # Nodes from "h1" to the middle layer's input.
        self.after = [node("Relu", "middle", "h2")]
        self.flags = []

    def save(self, folder):
        """The arguments that name the model and its data."""
        source = self.before[-1].output[0] if self.before else "h1"
        nodes = [
            node("Gemm", "x w1 b1", "first", transB=1),
            node("Relu", "first", "h1"),
            *self.before,
            node("Gemm", f"{source} w2 b2", "middle", transB=1),
            *self.after,
            node("Gemm", "h2 w3 b3", "last", transB=1),
        ]
        model = save_model(folder / "net.onnx", nodes, {"x": self.calibration[:1]}, self.weights)
        np.save(folder / "calibration.npy", self.calibration)
        np.save(folder / "evaluation.npy", self.evaluation)
        data = ["--data", folder / "calibration.npy", "--eval-data", folder / "evaluation.npy"]
        return [model, *data, *self.flags]


def channel_ranges(net):
    """A few large rows, which a Mul undoes."""
    gains = np.where(np.arange(WIDTH) % 8 == 0, 60, 1).astype(np.float32)
    net.weights["w2"] *= gains[:, None]
    net.weights["b2"] *= gains
    net.weights["undo"] = 1 / gains
    net.after = [node("Mul", "middle undo", "even"), node("Relu", "even", "h2")]
    net.flags = ["--weights", "int8:tensor"]


def activation_channel_ranges(net):
    gains = np.where(np.arange(WIDTH) % 8 == 0, 60, 1).astype(np.float32)
    net.weights["gains"] = gains
    net.before = [node("Mul", "h1 gains", "uneven")]
    net.weights["w2"] /= gains


def dead_channel(net):
    net.weights["w2"][5] = -20 * np.abs(net.weights["w2"][5])
    net.flags = ["--weights", "int8:tensor"]


def dead_input_channel(net):
    net.weights["b1"][9] = -100
    net.weights["w2"][:, 9] *= 100


def outliers(net):
    """One calibration sample has a spike, which only the middle layer sees."""
    net.weights |= {"limit": np.float32(7), "boost": np.float32(400), "at": np.array([0])}
    net.weights["only"] = np.eye(WIDTH, dtype=np.float32)[3]
    net.before = [
        node("Gather", "x at", "lead", axis=1),
        node("Sub", "lead limit", "excess"),
        node("Relu", "excess", "rare"),
        node("Mul", "rare boost", "spike"),
        node("Mul", "spike only", "spikes"),
        node("Add", "h1 spikes", "spiked"),
    ]
    net.after = [node("Tanh", "middle", "h2")]
    net.calibration[17, 0] = 8


def _rule(net, folder, scheme):
    rule = f'{{"match": "middle", {scheme}}}'
    (folder / "recipe.json").write_text(f'{{"rules": [{rule}]}}')
    net.flags = ["--recipe", folder / "recipe.json"]


def clipping(net, folder):
    _rule(net, folder, '"activations": "uint8:p70"')


def rounded_to_zero(net, folder):
    _rule(net, folder, '"weights": "int8:tensor:amax=60"')


def few_codes(net):
    """The values lie far from 0, which the range must hold too. The weights are exact."""
    net.weights["w2"][:, 0] = 1
    net.weights["w2"] = np.round(net.weights["w2"] * 127) / np.float32(127)
    net.weights["offset"] = np.float32(100)
    net.before = [node("Add", "h1 offset", "shifted")]
    net.weights["b2"] -= 100 * net.weights["w2"].sum(axis=1)


def bias_overflow(net):
    """The input's scale is tiny and the bias large; a Sub takes the bias out again."""
    net.weights |= {"shrink": np.float32(1e-3), "grow": np.float32(1e3), "lift": np.float32(2000)}
    net.before = [node("Mul", "h1 shrink", "small")]
    net.weights["b2"] = np.full(WIDTH, 2000, np.float32)
    net.after = [node("Sub", "middle lift", "level"), node("Mul", "level grow", "h2")]


def calibration_coverage(net):
    """The evaluation samples open a gate that stays shut in calibration."""
    net.weights |= {"at": np.array([0]), "one": np.float32(1), "five": np.float32(5)}
    net.before = [
        node("Gather", "x at", "lead", axis=1),
        node("Relu", "lead", "gate"),
        node("Mul", "gate five", "opening"),
        node("Add", "opening one", "gain"),
        node("Mul", "h1 gain", "gated"),
    ]
    net.after = [node("Div", "middle gain", "h2")]
    net.calibration[:, 0] = -np.abs(net.calibration[:, 0])


def nonfinite(net):
    """Where every input rounds to 0, the middle layer's result is 0, and is divided by."""
    net.weights |= {"at": np.array([0]), "sharp": np.float32(4)}
    net.before = [
        node("Gather", "x at", "lead", axis=1),
        node("Mul", "lead sharp", "power"),
        node("Exp", "power", "gain"),
        node("Mul", "h1 gain", "spread"),
    ]
    net.weights["b2"][:] = 0
    net.after = [node("ReduceL2", "middle", "norm", axes=[1]), node("Div", "middle norm", "h2")]
