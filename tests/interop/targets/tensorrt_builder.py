"""Builds the ONNX file on each line of its input, and answers each with a line of JSON.

It is a program of its own, so that it can run in an environment that has only TensorRT.
"""

import json
import os
import sys

import tensorrt_rtx_bindings as trt


class Errors(trt.ILogger):
    def __init__(self):
        super().__init__()
        self.messages = []

    def log(self, severity, message):
        if severity <= trt.ILogger.ERROR:
            self.messages.append(message)


def build(path, errors):
    errors.messages.clear()
    builder = trt.Builder(errors)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, errors)
    engine = None
    if parser.parse_from_file(path):
        engine = builder.build_serialized_network(network, builder.create_builder_config())
    return {"engine_bytes": engine.nbytes if engine else 0, "errors": errors.messages}


def main():
    # The library prints some faults itself, and they must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    errors = Errors()
    for line in sys.stdin:
        print(json.dumps(build(line.rstrip("\n"), errors)), file=answers, flush=True)


if __name__ == "__main__":
    main()
