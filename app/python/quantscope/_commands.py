"""The functions that users call."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._arguments import CommandLine, Data, Model, PathLike
from ._results import Result
from ._running import Listener, open_window, run


def _call(
    command: str, models: Mapping[str, Model], progress: bool | Listener, **options: Any
) -> Result:
    with tempfile.TemporaryDirectory(prefix="quantscope-") as folder:
        arguments = CommandLine(command, Path(folder)).build(models, options)
        return run([command, *arguments], Path(folder), progress)


def quantize(
    model: Model,
    output: PathLike,
    *,
    data: Data | None = None,
    progress: bool | Listener = True,
    **options: Any,
) -> Result:
    """Writes a quantized model to `output`, times it and, with data, grades its answers.

    `auto=True` searches for the fastest recipe that keeps them, under goals such as `max_size`.
    """
    return _call("quantize", {"model": model}, progress, output=output, data=data, **options)


def compare(
    model: Model, quantized: Model, *, data: Data, progress: bool | Listener = True, **options: Any
) -> Result:
    """Runs any tool's quantized model against its float model.

    If it misses a threshold such as `min_sqnr`, the result's `ok` is false and `missed` says why.
    """
    return _call(
        "compare", {"model": model, "quantized": quantized}, progress, data=data, **options
    )


def harm(model: Model, *, data: Data, progress: bool | Listener = True, **options: Any) -> Result:
    """Predicts what each quantizer does to the model's answers, the most harmful first."""
    return _call("harm", {"model": model}, progress, data=data, **options)


def inspect(
    model: Model, *, data: Data | None = None, progress: bool | Listener = True, **options: Any
) -> Result:
    """Compares the schemes in `weights` and `activations`, layer by layer."""
    return _call("inspect", {"model": model}, progress, data=data, **options)


def show(
    model: Model | None = None, *, data: Data | None = None, **options: Any
) -> subprocess.Popen[bytes]:
    """Opens the window, and returns its process. The window outlives Python."""
    scratch = Path(tempfile.mkdtemp(prefix="quantscope-"))
    try:
        models = {} if model is None else {"model": model}
        return open_window(
            CommandLine("show", scratch).build(models, {"data": data, **options}), scratch
        )
    except BaseException:
        shutil.rmtree(scratch)
        raise
