"""Quantize with ONNX Runtime's quantize_static, per channel, or only run the float model.

Usage: python ort_peer.py MinMax|Percentile|float MODEL SAMPLES.npy OUT.onnx
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime import quantization


class Samples(quantization.CalibrationDataReader):
    """Feeds one image at a time, from a mapped file."""

    def __init__(self, path: str) -> None:
        self.feeds = ({"image": np.array(row[None])} for row in np.load(path, mmap_mode="r"))

    def get_next(self) -> dict[str, Any] | None:
        """Return the next feed, or None at the end."""
        return next(self.feeds, None)


def main() -> None:
    """Do the job that the first argument names."""
    method, model, samples, output = sys.argv[1:]
    if method == "float":
        session = onnxruntime.InferenceSession(model)
        for feed in Samples(samples).feeds:
            session.run(None, feed)
        return
    quantization.quantize_static(
        model,
        output,
        Samples(samples),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod[method],
    )


if __name__ == "__main__":
    main()
