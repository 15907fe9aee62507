"""Checks the oldest ONNX Runtime that each kind of export names, against every release.

    oldest_runtime.py CLI FOLDER

It installs the releases into FOLDER with pip, exports a small model in many forms, and prints for
each export the release that it names and the first from which all compute what the newest does.
It exits with 1 if an export names a release that does not run it.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

RELEASES = ["1.15.1", "1.16.3", "1.17.3", "1.18.1", "1.19.2", "1.20.1", "1.21.1", "1.22.1"]
RELEASES += ["1.23.2", "1.24.4", "1.25.1", "1.26.0"]
FIRST_WITH_NUMPY_2 = 19

CHOICES = [
    "--form storage",
    "--form storage --weights int4:block32",
    "--form storage --weights int2:block32",
    "--form storage --weights fp8e4m3",
    "--form storage --weights mxfp8",
    "--form qdq",
    "--form qdq --target onnx",
    "--form qdq --activations uint8:dynamic",
    "--form qdq --weights int16 --activations uint16",
    "--form qdq --weights int4 --activations none",
    "--form qdq --weights int4:block32 --activations none",
    "--form qdq --weights uint4:block32 --activations none --only op:Gather",
    "--form qdq --weights int8:block32 --activations none",
    "--form qdq --weights int2 --activations none",
    "--form qdq --weights fp8e4m3 --activations fp8e4m3",
    "--form qoperator",
    "--form qoperator --activations dynamic",
    "--form qoperator --activations int8:token",
    *(
        f"--form nbits --weights {weights}:block32 --activations {activations} {layers}"
        for weights in ("uint2", "int4", "uint4", "int8", "uint8")
        for activations in ("none", "dynamic")
        for layers in ("--only op:MatMul", "--skip op:Conv")
    ),
]

# It runs under each release, and so uses nothing but NumPy and that release.
RUNNER = """
import glob, sys, numpy, onnxruntime
onnxruntime.set_default_logger_severity(4)
feed = {"ids": numpy.load(sys.argv[1] + "/ids.npy")[:1]}
for path in glob.glob(sys.argv[1] + "/*.onnx"):
    try:
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        numpy.save(f"{path}.{onnxruntime.__version__}.npy", session.run(None, feed)[0])
    except Exception:
        pass
"""


def save_model(path: Path, opset: int, ir_version: int) -> None:
    """Writes a table, a product, a convolution and a few operators between them."""
    rng = np.random.default_rng(0)
    shapes = {"table": (50, 64), "w": (64, 64), "kernel": (8, 8, 3), "head": (64, 32)}
    weights = [
        numpy_helper.from_array(rng.standard_normal(shape, np.float32), name)
        for name, shape in shapes.items()
    ]
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["rows"]),
        helper.make_node("MatMul", ["rows", "w"], ["mixed"]),
        helper.make_node("Conv", ["mixed", "kernel"], ["filtered"], pads=[1, 1]),
        helper.make_node("Relu", ["filtered"], ["active"]),
        helper.make_node("Transpose", ["active"], ["turned"], perm=[1, 0, 2]),
        helper.make_node("Flatten", ["turned"], ["flat"]),
        helper.make_node("MatMul", ["flat", "head"], ["y"]),
    ]
    ids = helper.make_tensor_value_info("ids", TensorProto.INT64, [1, 8])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [8, 32])
    graph = helper.make_graph(nodes, "net", [ids], [y], weights)
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=ir_version), path)


def minor(version: str) -> int:
    return int(version.split(".")[1])


def install(folder: Path, name: str, package: str) -> Path:
    if not (folder / name).exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        subprocess.run([*pip, folder / name, package], check=True)
    return folder / name


def first_right_release(export: Path) -> int:
    """Integer kernels round otherwise than float ones, so 20 dB counts as the same result."""
    newest, first = np.load(f"{export}.{RELEASES[-1]}.npy"), minor(RELEASES[-1])
    for release in reversed(RELEASES):
        result = Path(f"{export}.{release}.npy")
        if (
            not result.exists()
            or not np.sum((np.load(result) - newest) ** 2) < np.sum(newest**2) / 100
        ):
            break
        first = minor(release)
    return first


def main(cli: str, folder: Path) -> int:
    exports = folder / "exports"
    exports.mkdir(parents=True, exist_ok=True)
    for old in exports.iterdir():
        old.unlink()
    np.save(exports / "ids.npy", np.random.default_rng(1).integers(0, 50, (16, 8)))
    jobs = [(13, 7, choices) for choices in CHOICES]
    jobs += [(opset, 8, "--form storage") for opset in range(18, 27)]
    jobs += [(13, ir_version, "--form storage") for ir_version in range(9, 14)]
    named = []
    for number, (opset, ir_version, choices) in enumerate(jobs):
        save_model(folder / "float.onnx", opset, ir_version)
        words: list[str | Path] = [cli, "quantize", folder / "float.onnx", "--json"]
        words += ["-o", exports / f"{number}.onnx"]
        words += ["--data", exports / "ids.npy", "--no-verify", *choices.split()]
        printed = subprocess.run(words, capture_output=True, check=True).stdout
        named.append(minor(json.loads(printed)["oldest_runtime"]))
    for release in RELEASES:
        paths = [install(folder, release, f"onnxruntime=={release}")]
        if minor(release) < FIRST_WITH_NUMPY_2:
            paths.append(install(folder, "np1", "numpy==1.26.4"))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        subprocess.run([sys.executable, "-c", RUNNER, exports], env=environment, check=True)
    wrong = 0
    for number, (opset, ir_version, choices) in enumerate(jobs):
        first = first_right_release(exports / f"{number}.onnx")
        wrong += named[number] < first
        what = f"opset {opset}, IR {ir_version}, {choices}"
        print(f"names 1.{named[number]}, runs from 1.{first}: {what}")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
