"""How well `quantscope-cli harm` predicts each quantizer, against trying it alone in NumPy.

Usage: predictions.py QUANTSCOPE_CLI FOLDER [CASE...]

The cases must have been made by compete.py. The quantizers are those of `--form qdq`.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from cases import CASES, Feed
from compete import seconds_of_children
from judge import decibels, read_feeds, session, tidied
from onnx import TensorProto, helper, numpy_helper

MOST_QUANTIZERS = 36
FEEDS = {
    "resnet18": 8,
    "dinov2": 4,
    "smollm2": 2,
    "minilm": 8,
    "mobilenetv3": 16,
}  # The others get all.


def run_cli(cli: Path, *arguments: object) -> Any:
    """Return the command's JSON."""
    command = [str(cli), *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def graphs_in(graph: onnx.GraphProto) -> list[onnx.GraphProto]:
    """Return the graph and all its subgraphs."""
    inner = [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return [graph, *(each for subgraph in inner for each in graphs_in(subgraph))]


def rounded_weight(model: onnx.ModelProto, name: str, values: np.ndarray) -> np.ndarray:
    """Return the weight as int8 with a scale for each output channel leaves it."""
    reader = next(n for g in graphs_in(model.graph) for n in g.node if name in n.input)
    is_turned = any(a.name == "transB" and a.i for a in reader.attribute)
    axis = {"MatMul": values.ndim - 1, "Gemm": 0 if is_turned else 1, "LSTM": 1}.get(
        reader.op_type, 0
    )
    others = tuple(i for i in range(values.ndim) if i != axis)
    scale = np.maximum(np.abs(values).max(others, keepdims=True), 1e-30) / 127
    return np.asarray(np.rint(values / scale) * scale, np.float32)


class Simulation:
    """The float model, with a switch on each quantizer."""

    def __init__(self, path: Path, quantizers: list[dict[str, Any]], feeds: list[Feed]) -> None:
        self.model = model = tidied(path)
        graph = model.graph
        values = sorted({each["tensor"] for each in quantizers if each["kind"] != "weights"})
        self.scales = self.scales_of(values, feeds)
        self.weights = {each.name: each for each in graph.initializer}
        for name in {each["tensor"] for each in quantizers if each["kind"] == "weights"}:
            graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        for name in values:
            self.add_switch(name)
        self.runner = session(model.SerializeToString())

    def scales_of(self, values: list[str], feeds: list[Feed]) -> dict[str, float]:
        """Return the step of uint8 over each value's whole range."""
        outputs = self.model.graph.output
        count = len(outputs)
        outputs.extend(helper.make_empty_tensor_value_info(name) for name in values)
        runner = session(self.model.SerializeToString())
        del outputs[count:]
        low, high = np.zeros(len(values)), np.zeros(len(values))
        for feed in feeds if values else []:
            found = runner.run(values, feed)
            low = np.minimum(low, [each.min() for each in found])
            high = np.maximum(high, [each.max() for each in found])
        return dict(zip(values, (high - low) / 255, strict=True))

    def add_switch(self, name: str) -> None:
        """Make the readers of a value see `x + on * (rounded - x)`."""
        graph = self.model.graph
        for node in graph.node:
            node.input[:] = [f"{name}/out" if each == name else each for each in node.input]
        for part, value in (("on", 0), ("step", self.scales[name])):
            graph.initializer.append(
                numpy_helper.from_array(np.array(value, np.float32), f"{name}/{part}")
            )
        graph.input.append(helper.make_tensor_value_info(f"{name}/on", TensorProto.FLOAT, []))
        steps = [
            ("Div", "", "/step", "/a"),
            ("Add", "/a", "/half", "/b"),
            ("Floor", "/b", None, "/c"),
            ("Mul", "/c", "/step", "/d"),
            ("Sub", "/d", "", "/e"),
            ("Mul", "/e", "/on", "/f"),
            ("Add", "", "/f", "/out"),
        ]
        graph.initializer.append(numpy_helper.from_array(np.array(0.5, np.float32), f"{name}/half"))
        for op, first, second, result in steps:
            inputs = [name + part for part in (first, second) if part is not None]
            graph.node.append(helper.make_node(op, inputs, [name + result]))

    def switch_for(self, quantizer: dict[str, Any]) -> Feed:
        """Return the inputs that turn this quantizer on."""
        name = quantizer["tensor"]
        if quantizer["kind"] != "weights":
            return {f"{name}/on": np.array(1, np.float32)}
        return {name: rounded_weight(self.model, name, numpy_helper.to_array(self.weights[name]))}


def alone(
    folder: Path, path: Path, quantizers: list[dict[str, Any]], names: list[str]
) -> list[float]:
    """Return the worst output's SQNR with each quantizer alone."""
    feeds = read_feeds(folder / "calib")
    simulation = Simulation(path, quantizers, feeds)
    feeds = feeds[:: max(1, len(feeds) // FEEDS.get(folder.name, len(feeds)))]
    # A stream's second feed holds what the first has given, and the model runs on its own state.
    links = {
        name: at
        for at, given in enumerate(simulation.runner.run(names, feeds[0]))
        for name, value in feeds[1].items()
        if value.shape == given.shape and np.allclose(value, given, atol=1e-4)
    }

    def outputs(switch: Feed) -> list[np.ndarray]:
        rows: list[list[np.ndarray]] = []
        for feed in feeds:
            own = {name: rows[-1][at] for name, at in links.items() if rows and feed[name].any()}
            rows.append(simulation.runner.run(names, feed | own | switch))
        return [
            np.concatenate([row[i].ravel() for row in rows]).astype(float)
            for i in range(len(names))
        ]

    expected = outputs({})
    return [
        min(
            decibels(a @ a, (a - b) @ (a - b))
            for a, b in zip(expected, outputs(simulation.switch_for(each)), strict=True)
        )
        for each in quantizers
    ]


def float_pass_seconds(folder: Path) -> float:
    """Return the CPU time that the float model takes over the calibration data."""
    runner, feeds = (
        session(tidied(folder / "model.onnx").SerializeToString()),
        read_feeds(folder / "calib"),
    )
    runner.run(None, feeds[0])
    start = time.thread_time()
    for feed in feeds:
        runner.run(None, feed)
    return time.thread_time() - start


def score(cli: Path, folder: Path, scratch: Path) -> str:
    """Return the case's row of the table."""
    model, data = folder / "model.onnx", ["--data", folder / "calib"]
    start = seconds_of_children()
    report = run_cli(cli, "harm", model, *data, "--form", "qdq")
    passes = (seconds_of_children() - start) / float_pass_seconds(folder)
    whole = run_cli(cli, "quantize", model, *data, "--form", "qdq", "-o", scratch / "int8.onnx")
    measured_whole = min(output["sqnr_db"] for output in whole["outputs"])
    # This export is the float model with its constants folded, as the quantizers see it.
    run_cli(
        cli, "quantize", model, "--weights", "none", "--no-verify", "-o", scratch / "float.onnx"
    )
    listed = [each for each in report["quantizers"] if each["predicted_sqnr_db"] is not None]
    listed.sort(key=lambda each: each["predicted_sqnr_db"])
    # The ten worst, and an even spread of the others.
    tried = listed[:10] + listed[10 :: max(1, len(listed) // MOST_QUANTIZERS)]
    names = [output["name"] for output in whole["outputs"]]
    measured = np.minimum(alone(folder, scratch / "float.onnx", tried, names), 140)
    predicted = np.minimum([each["predicted_sqnr_db"] for each in tried], 140)
    correlation = np.corrcoef(predicted.argsort().argsort(), measured.argsort().argsort())[0, 1]
    cells = [
        f"`{folder.name}`",
        f"{len(tried)} of {len(listed)}",
        f"{correlation:.2f}",
        f"{np.median(abs(predicted - measured)):.1f} dB",
        str(int(measured.argmin()) + 1),
        f"{report['predicted_sqnr_db']:.1f} and {measured_whole:.1f} dB",
        f"{passes:.1f}",
    ]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    """Score the cases that are named, or all."""
    cli, root, *names = sys.argv[1:]
    print(
        "| Case | Quantizers tried | Rank correlation | Median miss | Place of the worst | "
        "Whole model, predicted and measured | Float passes |"
    )
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or [each for each in CASES if (Path(root) / each / "case.json").exists()]:
            print(score(Path(cli), Path(root) / name, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
