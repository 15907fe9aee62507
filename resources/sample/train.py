"""Train the bundled sample on Fashion-MNIST and write its model and data.

Usage: python train.py [--dataset DIR] [--epochs N] OUT_DIR

Needs NumPy, PyTorch and onnx, and the data from Debian's dataset-fashion-mnist.
Writes model.onnx, calibration.npz (training images) and test.npz (labelled test images).
"""

from __future__ import annotations

import argparse
import gzip
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

CALIBRATION_IMAGES = 256
TEST_IMAGES = 1000
BATCH = 128
STEM_CHANNELS = 16
# Output channels and stride of each depthwise-separable block.
BLOCKS = ((32, 2), (64, 1), (64, 1), (128, 2), (128, 1), (192, 1))


def read_split(folder: Path, split: str) -> tuple[npt.NDArray[np.float32], npt.NDArray[np.int64]]:
    """Return one split as images in [0, 1] of shape [N, 1, 28, 28], and labels."""
    pixels = gzip.decompress((folder / f"{split}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{split}-labels-idx1-ubyte.gz").read_bytes())
    images = np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 1, 28, 28)
    return (
        images.astype(np.float32) / np.float32(255),
        np.frombuffer(labels, np.uint8, offset=8).astype(np.int64),
    )


class Unit(nn.Module):
    """Convolution, BatchNorm and ReLU6."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int, groups: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Apply the three in order."""
        return nn.functional.relu6(self.norm(self.conv(x)))


class Network(nn.Module):
    """A stem, depthwise-separable blocks with shortcuts where shapes allow, and a classifier."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = Unit(1, STEM_CHANNELS, 3, 1, 1)
        self.blocks: list[tuple[Unit, Unit, bool]] = []
        inputs = STEM_CHANNELS
        for outputs, stride in BLOCKS:
            depthwise = Unit(inputs, inputs, 3, stride, inputs)
            pointwise = Unit(inputs, outputs, 1, 1, 1)
            self.blocks.append((depthwise, pointwise, inputs == outputs and stride == 1))
            inputs = outputs
        self.units = nn.ModuleList(unit for block in self.blocks for unit in block[:2])
        self.head = nn.Linear(inputs, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Return the ten logits of each image."""
        x = self.stem(x)
        for depthwise, pointwise, shortcut in self.blocks:
            y = pointwise(depthwise(x))
            x = x + y if shortcut else y
        return self.head(x.mean((2, 3)))


def train(images: torch.Tensor, labels: torch.Tensor, epochs: int) -> Network:
    """Fit a new network with a one-cycle schedule and random horizontal flips."""
    torch.manual_seed(0)
    network = Network()
    network.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    steps = len(images) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 8e-3, total_steps=epochs * steps)
    for epoch in range(epochs):
        total = 0.0
        for batch in torch.randperm(len(images))[: steps * BATCH].view(steps, BATCH):
            flip = torch.rand(BATCH, 1, 1, 1) < 0.5
            x = torch.where(flip, images[batch].flip(3), images[batch])
            loss = nn.functional.cross_entropy(network(x), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch + 1}: loss {total / steps:.4f}", flush=True)
    network.eval()
    return network


def to_onnx(network: Network) -> onnx.ModelProto:
    """Spell the network out in ONNX, with BatchNorm folded and readable layer names."""
    nodes: list[onnx.NodeProto] = []
    tensors = [
        numpy_helper.from_array(np.array(value, np.float32), name)
        for name, value in (("relu6.min", 0), ("relu6.max", 6))
    ]

    def parameters(name: str, layer: nn.Module) -> list[str]:
        for kind in ("weight", "bias"):
            values = getattr(layer, kind).detach().contiguous().numpy()
            tensors.append(numpy_helper.from_array(values, f"{name}.{kind}"))
        return [f"{name}.weight", f"{name}.bias"]

    def node(op: str, name: str, inputs: list[str], **attributes: int | list[int]) -> str:
        nodes.append(helper.make_node(op, inputs, [f"{name}.out"], name))
        nodes[-1].attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        return f"{name}.out"

    def unit(name: str, source: Unit, x: str) -> str:
        conv = nn.utils.fuse_conv_bn_eval(source.conv, source.norm)
        y = node(
            "Conv",
            name,
            [x, *parameters(name, conv)],
            group=conv.groups,
            kernel_shape=list(conv.kernel_size),
            pads=[conv.kernel_size[0] // 2] * 4,
            strides=list(conv.stride),
        )
        return node("Clip", f"{name}.relu6", [y, "relu6.min", "relu6.max"])

    x = unit("stem.conv", network.stem, "image")
    for index, (depthwise, pointwise, shortcut) in enumerate(network.blocks, 1):
        y = unit(f"block{index}.pw", pointwise, unit(f"block{index}.dw", depthwise, x))
        x = node("Add", f"block{index}.add", [x, y]) if shortcut else y
    x = node("Flatten", "head.flatten", [node("GlobalAveragePool", "head.pool", [x])])
    node("Gemm", "head.fc", [x, *parameters("head.fc", network.head)], transB=1)
    nodes[-1].output[0] = "logits"

    graph = helper.make_graph(
        nodes,
        "fashion_mobilenet",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 1, 28, 28])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 10])],
        tensors,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    model.doc_string = "QuantScope's sample, trained on Fashion-MNIST (Zalando SE, MIT licence)."
    onnx.checker.check_model(model, full_check=True)
    return model


def main() -> None:
    """Train, report the test accuracy and write the three files."""
    parser = argparse.ArgumentParser(description="Train QuantScope's sample model.")
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("--dataset", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()

    images, labels = read_split(options.dataset, "train")
    test_images, test_labels = read_split(options.dataset, "t10k")
    network = train(torch.from_numpy(images), torch.from_numpy(labels), options.epochs)
    with torch.no_grad():
        logits = torch.cat([network(x) for x in torch.from_numpy(test_images).split(500)])
    print(f"test top-1: {100 * np.mean(logits.argmax(1).numpy() == test_labels):.2f}%")

    out = options.out_dir
    onnx.save(to_onnx(network), out / "model.onnx")
    np.savez_compressed(out / "calibration.npz", image=images[:CALIBRATION_IMAGES])
    np.savez_compressed(
        out / "test.npz", image=test_images[:TEST_IMAGES], labels=test_labels[:TEST_IMAGES]
    )


if __name__ == "__main__":
    main()
