"""Turns a function's arguments into a command line, with files for what is only in memory."""

from __future__ import annotations

import copy
import functools
import importlib.util
import json
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from ._programs import COMMAND_LINE, WINDOW, environment
from ._results import InputError, Record
from ._running import run

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


class CalibrationDataReader(Protocol):
    def get_next(self) -> Mapping[str, Any] | None: ...


PathLike: TypeAlias = "str | os.PathLike[str]"
Model: TypeAlias = "PathLike | ModelProto"
Data: TypeAlias = "PathLike | ArrayLike | Mapping[str, Any] | Iterable[Any] | CalibrationDataReader"


@functools.cache
def _flags_of(command: str) -> frozenset[str]:
    program: list[str | Path] = [WINDOW] if command == "show" else [COMMAND_LINE, command]
    text = subprocess.check_output([*program, "--help"], env=environment(), text=True)
    return frozenset(re.findall(r"--[a-z-]+", text)) - {"--help", "--json", "--events"}


def _texts_of(value: Any) -> list[str]:
    """One for each time that the flag is given."""
    if isinstance(value, (str, os.PathLike)):
        return [os.fspath(value)]
    if isinstance(value, Mapping):
        return [f"{key}={'x'.join(map(str, v)) if _is_list(v) else v}" for key, v in value.items()]
    if not _is_list(value):
        return [str(value)]
    items = list(value)
    if items and all(isinstance(each, Number) for each in items):
        return [",".join(map(str, items))]
    return [text for each in items for text in _texts_of(each)]


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _installed_runtime() -> str:
    """Finds the package without importing it."""
    spec = importlib.util.find_spec("onnxruntime")
    if spec is None or spec.origin is None:
        raise InputError("This environment has no ONNX Runtime. Run: pip install onnxruntime")
    return os.path.dirname(spec.origin)


class CommandLine:
    def __init__(self, command: str, scratch: Path) -> None:
        self._command = command
        self._scratch = scratch

    def build(self, models: Mapping[str, Model], options: Mapping[str, Any]) -> list[str]:
        known = _flags_of(self._command)
        flags = {name: "--" + name.replace("_", "-") for name in options}
        for name, flag in flags.items():
            if flag not in known and not (
                isinstance(options[name], bool) and _negated(flag) in known
            ):
                raise TypeError(f"{self._command}() got an unexpected keyword argument {name!r}")
        paths = [self._path_of_model(name, model) for name, model in models.items()]
        words: list[str] = []
        for name, value in options.items():
            words += self._words(flags[name], self._on_disk(name, value, paths, options))
        return [*words, "--", *paths] if paths else words

    def _words(self, flag: str, value: Any) -> Iterator[str]:
        if isinstance(value, bool):
            meant = flag if value else _negated(flag)
            yield from {meant} & _flags_of(self._command)
        elif value is not None:
            texts = _texts_of(value)
            if not texts and flag == "--only":
                raise InputError("'only' is empty, which leaves no layer to quantize.")
            for text in texts:
                yield from (flag, text)

    def _path_of_model(self, name: str, model: Model) -> str:
        if isinstance(model, (str, os.PathLike)):
            return os.fspath(model)
        if not hasattr(model, "SerializeToString"):
            raise TypeError(f"{name} must be a path or an onnx.ModelProto, not {type(model)}")
        import onnx

        # Saving moves the tensors out of the message, and one file holds no more than 2 GB.
        path = self._scratch / f"{name}.onnx"
        try:
            path.write_bytes(model.SerializeToString())
        except Exception:
            own: Any = copy.deepcopy(model)
            onnx.save(own, path, save_as_external_data=True, location=f"{path.name}.data")
        return str(path)

    def _on_disk(self, name: str, value: Any, models: list[str], options: Mapping[str, Any]) -> Any:
        if name == "runtime" and value == "installed":
            return _installed_runtime()
        if value is None or isinstance(value, (str, os.PathLike)):
            return value
        path = self._scratch / name
        if name in ("recipe", "classes"):
            content = value.to_dict() if isinstance(value, Record) else value
            path.with_suffix(".json").write_text(json.dumps(content), encoding="utf-8")
            return path.with_suffix(".json")
        if name not in ("data", "eval_data", "labels"):
            return value
        from . import _samples  # Only arrays need NumPy.

        if isinstance(value, Mapping):
            return _samples.save_arrays(path, value)
        if name == "labels" or hasattr(value, "__array__"):
            return _samples.save_array(path, value)
        inputs = run(["layers", "--", *models[:1]], self._scratch, progress=False).inputs
        limit = options.get("samples") if name == "data" else None
        return _samples.save_iterable(path, value, inputs, limit)


def _negated(flag: str) -> str:
    return flag.replace("--", "--no-", 1)
