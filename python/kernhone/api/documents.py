"""From a command line to its JSON document, and from that to dataclasses."""

import dataclasses
import functools
import json
import tempfile
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ..errors import FailedError, UsageError
from . import process
from .options import Process, flags

SCHEMA = 1
T = TypeVar("T")
Decoder = Callable[[Any], Any]


@dataclass(kw_only=True)
class Result:
    #: The JSON document that the other fields were read from.
    document: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)


@functools.cache
def decoder(kind: Any) -> Decoder | None:
    """None where JSON's own value will do. A member that is absent gets its default, or None."""
    arguments = typing.get_args(kind)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind, localns={"NDArray": list})  # NumPy may be absent
        fields = dataclasses.fields(kind)
        parts = {each.name: decoder(hints[each.name]) for each in fields}
        absent = {
            each.name: None
            for each in fields
            if each.default is each.default_factory is dataclasses.MISSING
        }

        def decode(item: Mapping[str, Any]) -> Any:
            values: dict[str, Any] = dict(absent)
            for name, value in item.items():
                if name in parts:
                    part = parts[name]
                    values[name] = part(value) if part and value is not None else value
            return kind(**values)

        return decode
    origin = typing.get_origin(kind)
    if origin in (types.UnionType, typing.Union):
        return decoder(arguments[0])
    inner = decoder(arguments[-1]) if origin in (list, dict) else None
    if not inner:
        return None
    if origin is list:
        return lambda items: [inner(item) for item in items]
    return lambda items: {name: inner(item) for name, item in items.items()}


def decode(kind: type[T], document: dict[str, Any]) -> T:
    result: T = typing.cast(Decoder, decoder(typing.cast(Any, kind)))(document)
    if isinstance(result, Result):
        result.document = document
    return result


def process_options(options: dict[str, Any]) -> dict[str, Any]:
    """Takes the keywords that are not for the command line out of `options`."""
    return {name: options.pop(name) for name in Process.__annotations__ if name in options}


def fetch(
    command: str, options: Mapping[str, Any], operands: Sequence[str] = ()
) -> tuple[dict[str, Any], process.Finished]:
    """Raises if there is no document. What the status means with one is the caller's to say."""
    options = dict(options)
    where = process_options(options)
    if refused := options.keys() & {"format", "output", "fail_on_findings"}:
        raise UsageError(f"there is no keyword {min(refused)}: use the result's fields, or write()")
    with tempfile.TemporaryDirectory(prefix="kernhone-") as folder:
        path = Path(folder, "result.json").absolute()
        words = flags({**options, "format": "json", "output": path})
        finished = process.run([*command.split(), *words, *operands], **where)
        # In one rank of a job, the name gets that rank's number.
        if not (written := next(Path(folder).glob("result*.json"), None)):
            raise finished.error()
        document: dict[str, Any] = json.loads(written.read_bytes())
    if document["schema"] != SCHEMA:
        raise FailedError("the kernhone program is of another release than this Python package")
    return document, finished


def call(
    kind: type[T], command: str, options: Mapping[str, Any], operands: Sequence[str] = ()
) -> T:
    """For a command whose document says for itself whether all went well."""
    return decode(kind, fetch(command, options, operands)[0])
