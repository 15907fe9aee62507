"""Writes samples that a Python process holds as the files that the engine reads."""

from __future__ import annotations

import itertools
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._results import InputError, Record

Arrays = dict[str, "np.ndarray[Any, Any]"]

LABELS = "labels"


def as_array(value: Any) -> np.ndarray[Any, Any]:
    if hasattr(
        value, "detach"
    ):  # PyTorch's tensor may have gradients, lie on a GPU or be bfloat16.
        value = value.detach().cpu()
        value = value.float() if str(value.dtype).endswith("bfloat16") else value
        return np.asarray(value.numpy())
    array = np.asarray(value)
    if array.dtype != object:
        return array
    if not all(isinstance(each, str) for each in array.flat):
        raise InputError(f"A {type(value).__name__} was given where an array of numbers is due.")
    return array.astype(str)


def save_array(path: Path, value: Any) -> Path:
    np.save(path.with_suffix(".npy"), as_array(value))
    return path.with_suffix(".npy")


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> Path:
    """np.savez would take an input named 'file' for its own argument."""
    with zipfile.ZipFile(path.with_suffix(".npz"), "w") as archive:
        for name, value in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, as_array(value))
    return path.with_suffix(".npz")


def _named(item: Any, inputs: Sequence[Record]) -> tuple[Arrays, Any]:
    """Returns an item's array for each input, and whatever stands where labels would."""
    names, labels = [each.name for each in inputs], None
    if isinstance(item, (tuple, list)) and item and not np.isscalar(item[0]):
        is_pair = len(item) <= 2 and (isinstance(item[0], Mapping) or len(names) == 1)
        if not is_pair:
            raise InputError(
                f"An item of the data is a sequence of {len(item)}, which does not say what feeds "
                f"which input. Give a dict with the keys {names}."
            )
        item, labels = item[0], item[1] if len(item) == 2 else None
    if not isinstance(item, Mapping):
        if len(names) > 1:
            raise InputError(
                f"An item of the data is one array. Give a dict with the keys {names}."
            )
        item = {names[0]: item}
    if missing := [name for name in names if name not in item]:
        raise InputError(
            f"An item of the data has nothing for the model's input {missing[0]!r}. "
            f"It holds {list(item)}."
        )
    own = (item[key] for key in (LABELS, "label") if key in item and key not in names)
    return {name: as_array(item[name]) for name in names}, next(own, labels)


def _classes(labels: Any, rows: int) -> np.ndarray[Any, Any] | None:
    """Masks, boxes and other targets are no classes."""
    if not hasattr(labels, "__array__") and not isinstance(labels, int):
        return None
    array = as_array(labels)
    return array.reshape(rows) if array.dtype.kind in "iu" and array.size == rows else None


def _feeds(item: Any, inputs: Sequence[Record], batch_size: int) -> Iterator[Arrays]:
    """An item stays whole unless its first axis is known to run over samples, since it may be time.

    A loader's `batch_size` shows that, and so do labels and a model's fixed batch size.
    """
    arrays, labels = _named(item, inputs)
    for each in inputs:
        if each.shape and arrays[each.name].ndim + 1 == len(each.shape):
            arrays[each.name] = arrays[each.name][None]
    lengths = {len(array) for array in arrays.values() if array.ndim}
    if len(lengths) != 1:
        yield arrays
        return
    (rows,) = lengths
    classes = _classes(labels, rows)
    if classes is not None:
        arrays[LABELS] = classes
    fixed = [each.shape[0] for each in inputs if each.shape and each.shape[0]]
    step = max(fixed, default=1 if classes is not None or rows <= batch_size else rows)
    for first in range(0, rows, max(step, 1)):
        yield {name: x[first : first + step] if x.ndim else x for name, x in arrays.items()}


def _items(data: Any) -> Iterator[Any]:
    if not hasattr(data, "get_next"):
        yield from data
        return
    while (item := data.get_next()) is not None:
        yield item


def _has_length(data: Any) -> bool:
    """Readers and loaders have the method even where it only raises."""
    try:
        return len(data) >= 0
    except (TypeError, NotImplementedError):
        return False


def _is_text(item: Any, inputs: Sequence[Record]) -> bool:
    """Whether it is for the model's tokenizer."""
    if any(each.dtype == "string" for each in inputs):
        return False
    if isinstance(item, Mapping):
        is_feed = any(each.name in item for each in inputs)
        return not is_feed and any(isinstance(each, str) for each in item.values())
    texts = item if isinstance(item, list) else [item]
    return all(isinstance(each, str) for each in texts)


def _rows(item: Any) -> list[dict[str, Any]]:
    if isinstance(item, Mapping):
        return [dict(item)]
    return [{"text": each} for each in (item if isinstance(item, list) else [item])]


def save_iterable(
    path: Path, data: Iterable[Any], inputs: Sequence[Record], samples: int | None
) -> Path:
    """Reads `data` once. Of a source with no length, which may have no end, it takes `samples`."""
    items = _items(data)
    try:
        first = next(items)
    except StopIteration:
        raise InputError("The data is empty. An iterator can be read only once.") from None
    rest = itertools.chain([first], items)
    limit = None if _has_length(data) else samples
    if not inputs:
        raise InputError("A checkpoint has no graph, so it takes no data.")
    if _is_text(first, inputs):
        with path.with_suffix(".jsonl").open("w", encoding="utf-8") as file:
            for row in itertools.islice((row for item in rest for row in _rows(item)), limit):
                print(json.dumps(row, default=lambda each: as_array(each).tolist()), file=file)
        return path.with_suffix(".jsonl")
    path.mkdir()
    batch_size = getattr(data, "batch_size", None) or 0
    feeds = (feed for item in rest for feed in _feeds(item, inputs, batch_size))
    for number, feed in enumerate(itertools.islice(feeds, limit)):
        save_arrays(path / f"{number:08}", feed)
    return path
