"""The CUDA and HIP API reference, read from the comments in the installed headers."""

import difflib
import functools
import re
import sqlite3
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..api.machine import doctor
from ..errors import FailedError, UsageError

# Patterns under include/, the main headers first: of two entries of one name, the first is shown.
HEADERS = {
    "cuda": [
        "cuda_runtime_api.h", "cuda.h", "driver_types.h", "cuda_runtime.h", "cuda_profiler_api.h",
        "cuda_fp*.h", "cuda_bf16.h", "crt/*functions.h", "crt/sm_*_rt.h", "device_*.h", "sm_*.h",
        "nvrtc.h",
    ],
    "hip": ["hip/hip_runtime_api.h", "hip/*.h", "hip/amd_detail/*.h"],
}  # fmt: skip

# A comment that documents what follows it, with the start of that.
BEFORE = re.compile(
    r"/\*[*!](?![*</])(?P<comment>.*?)\*/"
    r"(?=(?:\s*#\s*(?:if|endif|else)[^\n]*)*\s*(?P<code>#\s*define[^\n]*|[^;{}#/]{0,1500}))",
    re.DOTALL,
)
# One that follows an enumerator, a member or a macro.
AFTER = re.compile(
    r"^[ \t]*(?P<code>[#\w][^\n/]*?)[,;]?[ \t]*(?:\n[ \t]*)?"
    r"(?:/\*[*!]<(?P<comment>(?s:.*?))\*/|(?P<lines>(?:///<[^\n]*\s*)+))",
    re.MULTILINE,
)
DECORATION = re.compile(
    r"\b(?:extern|static|inline|__inline__|__forceinline__|CUDARTAPI\w*|CUDAAPI|__cudart_builtin__"
    r"|__device_builtin__|__DEVICE_FUNCTIONS_DECL__|__THROW|__CUDA_\w+_DECL__|HIP_PUBLIC_API)\b"
    r'|\b(?:__attribute__|\w*DEPRECATED\w*)\s*\((?:"[^"]*"|[^()]|\([^()]*\))*\)'
)
NAMES = [
    re.compile(pattern)
    for pattern in (
        r"^#\s*define\s+(\w+)",
        r"^(\w+)\s*(?:=|,|$)",  # an enumerator
        r"^[^(]*\(\s*\w*\s*\*\s*(\w+)\s*\)\s*\(",  # a pointer to a function
        r"(\w+)\s*\(",
        r"(\w+)\s*(?:\[[^]]*\]\s*)*$",
    )
]
# Doxygen's commands, and what stands for each in plain text.
MARKUP = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"^[ \t]*(?:\*+|///<)[ ]?", ""),
        (r"(?s)\\(latexonly|xmlonly|internal)\b.*?\\end\1", ""),
        (r"[\\@](?:ingroup|hideinitializer|note_\w+|notefnerr)\b.*", ""),
        (r"[\\@]param(?: *\[[\w, ]+\])? +(\w+) *-? *", r"- \1: "),
        (r"[\\@]returns?\b *", "Returns: "),
        (r"[\\@](?:sa|see)\b *", "See also: "),
        (r"[\\@](note|warning|deprecated)\b *", r"\1: "),
        (r"[\\@](?:brief|details|code|endcode|ref|par|p|e|a|b|c)\b:? *", ""),
        (r"(?<![\w>])(?:::|#)(?=(?:cu|CU|hip|HIP|nvrtc)\w)", ""),
        (r"[ \t]+$", ""),
        (r"\n{3,}", "\n\n"),
    )
]
NOT_A_NAME = re.compile(r"\d.*|struct|union|enum|void|int|unsigned|const|size_t|extern")
# What people say, and what the headers say for it.
SYNONYMS = {
    "allocate": ["malloc", "alloc"],
    "asynchronous": ["async"],
    "asynchronously": ["async"],
    "copy": ["memcpy"],
    "fill": ["memset"],
    "number": ["count"],
    "pinned": ["page locked"],
    "shuffle": ["shfl"],
    "wait": ["synchronize"],
}
COMMON_WORDS = {"a", "an", "do", "how", "i", "in", "is", "of", "on", "the", "to", "what", "with"}


@dataclass(frozen=True)
class Entry:
    name: str
    declaration: str
    brief: str
    text: str
    file: str
    line: int


def words_of(text: str) -> list[str]:
    """cudaMemcpy2DAsync is cuda, memcpy, 2, d, async."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)]


def _plain(comment: str) -> str:
    for pattern, replacement in MARKUP:
        comment = pattern.sub(replacement, comment)
    return comment.strip()


def entries_of(path: Path) -> Iterator[Entry]:
    source = path.read_text(encoding="utf-8-sig", errors="replace")
    line, counted = 1, 0
    matches = [*BEFORE.finditer(source), *AFTER.finditer(source)]
    for match in sorted(matches, key=lambda match: match.start("code")):
        comment = match["comment"] or match.groupdict().get("lines") or ""
        if re.search(r"[\\@](?:file|defgroup|addtogroup|name|\}|\{)", comment):
            continue
        code = " ".join(DECORATION.sub("", match["code"]).split())
        name = next((found[1] for pattern in NAMES if (found := pattern.search(code))), None)
        if not name or NOT_A_NAME.fullmatch(name) or not (text := _plain(comment)):
            continue
        if code.startswith(name) and "(" not in code:
            code = code.partition(",")[0]
        line += source.count("\n", counted, match.start("code"))
        counted = match.start("code")
        brief = " ".join(re.split(r"\n\s*\n|\n(?=- |Returns:)", text, maxsplit=1)[0].split())
        yield Entry(name, code, brief, text, str(path), line)


class Reference:
    def __init__(self, language: str, version: str, include: Path) -> None:
        self.language, self.version = language, version
        paths = [path for pattern in HEADERS[language] for path in sorted(include.glob(pattern))]
        self._entries = [entry for path in dict.fromkeys(paths) for entry in entries_of(path)]
        self._lock = threading.Lock()
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._index.execute(
            "CREATE VIRTUAL TABLE entries USING fts5(name, brief, text, tokenize = porter)"
        )
        # Only a text's start counts, since bm25 would bury the main calls under their own length.
        self._index.executemany(
            "INSERT INTO entries (rowid, name, brief, text) VALUES (?, ?, ?, ?)",
            [
                (at, " ".join(words_of(entry.name)), entry.brief, entry.text[:400])
                for at, entry in enumerate(self._entries)
            ],
        )

    def named(self, name: str) -> list[Entry]:
        """All overloads. Case counts only where two names differ in nothing else."""
        name = name.strip().removesuffix("()")
        alike = [entry for entry in self._entries if entry.name.lower() == name.lower()]
        return [entry for entry in alike if entry.name == name] or alike

    def _misspelt(self, query: str) -> list[Entry]:
        if not re.fullmatch(r"\w{6,80}", query):
            return []
        names = difflib.get_close_matches(query, {entry.name for entry in self._entries}, 1, 0.9)
        return self.named(names[0]) if names else []

    def search(self, query: str, limit: int) -> list[Entry]:
        """The best first: that very name, then by bm25, with functions before constants."""
        words = [word for word in words_of(query) if word not in COMMON_WORDS][:32]
        if not words:
            raise UsageError("the query has no word to search for")
        words += [synonym for word in words for synonym in SYNONYMS.get(word, ())]
        with self._lock:
            rows = self._index.execute(
                "SELECT rowid, bm25(entries, 8, 6, 1) FROM entries WHERE entries MATCH ? "
                "ORDER BY 2 LIMIT 500",
                [" OR ".join(f'"{word}"' for word in words)],
            ).fetchall()

        def score(row: tuple[int, float]) -> float:
            entry = self._entries[row[0]]
            is_function = "(" in entry.declaration and not entry.declaration.startswith("#")
            return row[1] * (1.3 if is_function else 1) / (1 + 0.1 * len(words_of(entry.name)))

        found: dict[str, Entry] = {}
        for entry in (self.named(query) or self._misspelt(query)) + [
            self._entries[at] for at, _ in sorted(rows, key=score)
        ]:
            found.setdefault(entry.name, entry)
        return list(found.values())[:limit]


@functools.cache
def reference(language: str) -> Reference:
    """Of the toolkit that Kernhone builds with."""
    for toolkit in doctor().toolkits:
        if toolkit.language == language:
            return Reference(language, toolkit.version, Path(toolkit.folder, "include"))
    variable = "ROCM_PATH" if language == "hip" else "CUDA_HOME"
    raise FailedError(f"{language.upper()}'s headers are not installed. Set {variable} to them")
