"""Fits a document into an agent's context, and keeps the rest for when it is asked for.

Every list is in the order of importance, so a document is shortened by giving all its lists one
length, the greatest that fits. A list that was cut has a member `NAME_omitted` beside it.
"""

import collections
import secrets
import threading
from collections.abc import Callable
from typing import Any

from ..errors import UsageError
from .server import as_json

DEFAULT_BYTES = 8000
KEPT_DOCUMENTS = 16
Document = dict[str, Any]

# Lists that the command line gives in the order of the code or of the addresses.
WEIGHTS: dict[str, Callable[[Document], float]] = {
    "sites": lambda site: (
        site.get("transactions", site["requests"]) - site.get("ideal_transactions", 0)
    ),
    "blocks": lambda block: block["instructions"],
    "allocations": lambda allocation: allocation["reads"] + allocation["writes"],
    "pages": lambda page: page["reads"] + page["writes"],
    "placement": lambda unit: unit["waves"],
}
# What only a drawing needs, or other members say too. `report` gives them by their path.
BULKY = {"schema", "lane_addresses", "labels", "filters", "stacks", "opcodes", "emulated"}
SILENT_IF_EMPTY = {
    "partial_reasons", "faults", "remarks", "unprobed", "not_selected", "uncounted", "notes",
    "inlined", "handlers", "stack_gaps",
}  # fmt: skip


def _rank(value: Any) -> None:
    if isinstance(value, list):
        for item in value:
            _rank(item)
    elif isinstance(value, dict):
        for key, member in value.items():
            if key in WEIGHTS and isinstance(member, list):
                member.sort(key=WEIGHTS[key], reverse=True)
            _rank(member)


def _is_tuple(items: list[Any]) -> bool:
    """Such as a grid's shape, of which a part would mislead."""
    return len(items) <= 8 and all(isinstance(item, int | float) for item in items)


class _Cut:
    """One attempt. It gives up when it has made more values than could fit."""

    def __init__(self, items: int, letters: int, members: int, limit: int) -> None:
        self.items, self.letters, self.members, self.room = items, letters, members, limit
        self.lost_any = False

    def __call__(self, value: Any, is_top: bool = False) -> Any:
        self.room -= 2
        if self.room < 0:
            return None
        if isinstance(value, str) and len(value) > self.letters:
            self.lost_any = True
            half = self.letters // 2
            return f"{value[:half]}[{len(value) - 2 * half} characters cut]{value[-half:]}"
        if isinstance(value, list):
            return [self(item) for item in (value if _is_tuple(value) else value[: self.items])]
        return self._cut_members(value, is_top) if isinstance(value, dict) else value

    def _cut_members(self, value: Document, is_top: bool) -> Document:
        short: Document = {}
        for at, (key, member) in enumerate(value.items()):
            if key in BULKY or (key in SILENT_IF_EMPTY and not member):
                continue
            if at >= self.members and not is_top:
                short["members_omitted"], self.lost_any = len(value) - at, True
                break
            short[key] = self(member)
            if isinstance(member, list) and len(member) > len(short[key] or ()):
                short[f"{key}_omitted"] = len(member) - len(short[key] or ())
                self.lost_any = True
        return short


def fit(document: Document, limit: int, hint: str) -> Document:
    """At most `limit` bytes of compact JSON. If anything was cut, `more` holds the hint."""

    def attempt(items: int, letters: int, members: int) -> Document | None:
        cut = _Cut(items, letters, members, limit)
        short: Document = cut(document, True)
        if cut.lost_any:
            short["more"] = hint
        return short if cut.room >= 0 and len(as_json(short).encode()) <= limit else None

    if whole := attempt(limit, limit, limit):
        return whole
    for letters, members in ((limit // 8, limit), (240, 40), (80, 12), (40, 4)):
        best, low, high = None, 1, limit
        while low <= high:
            middle = min((low + high) // 2, 2 * low)
            if found := attempt(middle, letters, members):
                best, low = found, middle + 1
            else:
                high = middle - 1
        if best:
            return best
    return attempt(0, 40, 4) or {"run_id": document.get("run_id"), "more": hint}


def part(document: Document, path: str) -> Any:
    value: Any = document
    for step in filter(None, path.replace("[", "/").replace("]", "").split("/")):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, dict):
            raise UsageError(f"{path}: there is no {step}, only {', '.join(list(value)[:60])}")
        else:
            holds = f"{len(value)} items" if isinstance(value, list) else "no parts"
            raise UsageError(f"{path}: there is no {step} in something of {holds}")
    return value


class Answers:
    """The latest documents, by id. Those of runs can also be read again from the run files."""

    def __init__(self) -> None:
        self._documents: collections.OrderedDict[str, Document] = collections.OrderedDict()
        self._lock = threading.Lock()

    def find(self, name: str) -> Document | None:
        with self._lock:
            return self._documents.get(name)

    def keep(self, document: Document, *, is_view: bool = False) -> Document:
        """A view, such as a comparison, gets an id of its own and leaves the run's alone."""
        name = None if is_view else document.get("run_id")
        name = name or f"{document.get('command', 'result')}-{secrets.token_hex(4)}"
        kept = {"run_id": name} | {key: value for key, value in document.items() if key != "run_id"}
        _rank(kept.get("kernels"))
        with self._lock:
            self._documents[name] = kept
            while len(self._documents) > KEPT_DOCUMENTS:
                self._documents.popitem(last=False)
        return kept

    def give(self, document: Document, *, is_view: bool = False) -> Document:
        return page(self.keep(document, is_view=is_view), "", 0, DEFAULT_BYTES)


def page(document: Document, path: str, offset: int, limit: int) -> Document:
    """The part at `path`; of a list or a text, what fits from `offset` on."""
    value = part(document, path)
    hint = "Call report with this run_id and a path, such as findings or kernels/0, for the rest."
    if value is document:
        return fit(document, limit, hint)
    frame = {"run_id": document["run_id"], "path": path}
    if not isinstance(value, list | str):
        return fit({**frame, "value": value}, limit, hint)

    # Whole items are worth more than many cut ones, so as many are given as fit uncut.
    def window(count: int) -> Document:
        end = min(offset + count, len(value))
        shown = {"total": len(value), "next_offset": end if end < len(value) else None}
        return fit({**frame, **shown, "value": value[offset:end]}, limit, hint)

    low, high = 1, min(limit, max(1, len(value) - offset))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (low, middle - 1) if "more" in window(middle) else (middle, high)
    return window(low)
