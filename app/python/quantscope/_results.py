"""What the functions return and raise."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any


class Error(Exception):
    """The engine could not do the job, and says why."""


class InputError(Error, ValueError):
    """The model, the data or a keyword was wrong, and nothing was written."""


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int
    """It is 0 for a stage that counts nothing."""
    seconds_left: float | None
    text: str
    """All of that as one line."""


def _wrapped(value: Any) -> Any:
    if isinstance(value, list):
        return [_wrapped(each) for each in value]
    return Record(value) if isinstance(value, dict) else value


class Record:
    """An object of a command's JSON. Its keys are attributes too."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def __getattr__(self, name: str) -> Any:
        fields = self.__dict__.get("_fields", {})  # pickle asks before there are any.
        if name not in fields:
            raise AttributeError(f"There is no {name!r}. The keys are {', '.join(fields)}.")
        return _wrapped(fields[name])

    def __getitem__(self, key: str) -> Any:
        return _wrapped(self._fields[key])

    def __contains__(self, key: str) -> bool:
        return key in self._fields

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __eq__(self, other: object) -> bool:
        return self._fields == (other._fields if isinstance(other, Record) else other)

    def __repr__(self) -> str:
        return repr(self._fields)

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._fields)


class Result(Record):
    """A command's JSON. It prints as the command's text, and a notebook adds plots."""

    ok: bool
    """False if a threshold or a goal was missed."""

    def __init__(self, fields: dict[str, Any], *, ok: bool, text: str, html: str) -> None:
        super().__init__(fields)
        self.ok = ok
        self._text = text
        self._html = html

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        return self._html
