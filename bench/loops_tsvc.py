"""Times TSVC-2's 151 loops under each way of distributing them, and compares their results.

    python bench/loops_tsvc.py TSVC_2_FOLDER [--rounds 15] [--sample-ms 2] [--log FILE]

Only the number of repetitions is changed, to a variable. All builds run in turns in one process, on
the same arrays and from the same values. Each must give plain clang's checksum, and leave the same
bytes in every array. A loop's speed-up is the median over rounds of its ratio of CPU times.
"""

import argparse
import ctypes
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from loops_rivals import (
    CLOCK,
    HEADLINE,
    RIVALS,
    build_library,
    changes,
    flags_of,
    in_turns,
    print_table,
    speedups_of,
)

HARNESS = """
#include "common.h"
#include "array_defs.h"
#include <string.h>
#define EACH(DO) DO(flat_2d_array) DO(x) DO(a) DO(b) DO(c) DO(d) DO(e) DO(aa) DO(bb) DO(cc) \\
    DO(tt) DO(indx) DO(xx) DO(yy) DO(*heap)
#define SAVE(part) memcpy(at, (void *)&part, sizeof part), at += sizeof part;
#define RESTORE(part) memcpy((void *)&part, at, sizeof part), at += sizeof part;
int repetitions;
double seconds;
void (*visit)(void *);
static real_t (*heap)[LEN_1D];
void save(char *at) { EACH(SAVE) }
void restore(const char *at) { EACH(RESTORE) }
int print_nothing(const char *format, ...) { return 0; }
void time_function(void *loop, void *arguments) {
    if (!heap) heap = (void *)xx;
    visit(arguments);
}
double run(real_t (*loop)(struct args_t *), void *arguments, int times) {
    struct args_t all = {.arg_info = arguments};
    repetitions = times;
    double checksum = loop(&all);
    seconds = all.t2.tv_sec - all.t1.tv_sec + (all.t2.tv_usec - all.t1.tv_usec) * 1e-6;
    return checksum;
}
"""
STATE_BYTES = 3 << 20
MOST_REPETITIONS = 1 << 22


def adapt(source: str) -> str:
    source, count = re.subn(r"\bnl < [^;]*;", "nl < times;", source)
    source = source.replace("int nl = 0;", "int nl = 0, times = repetitions;")
    source = source.replace("void time_function(", "void time_function();\nvoid unused(")
    if count != 151:
        sys.exit(f"tsvc.c has {count} loops, and TSVC-2 has 151")
    return "extern int repetitions;\n" + source


class Suite:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, sources = options, options.tsvc / "src"
        source = adapt((sources / "tsvc.c").read_text())
        self.names = re.findall(r"time_function\(&(\w+),", source)
        flags = [f"-march={options.march}", f"-I{sources}", "-Dgettimeofday=cpu_clock", "-lm"]
        flags += ["-Dprintf=print_nothing"]
        arrays = source[source.index("// array definitions") : source.index("real_t s000")]
        shared = "".join((sources / name).read_text() for name in ("common.c", "dummy.c"))
        self.harness = build_library(folder, "harness", CLOCK + HARNESS + shared + arrays, *flags)
        self.harness.run.restype = ctypes.c_double
        self.builds, self.changed = {}, {}
        for rival in dict.fromkeys(["plain", *(options.rival or HEADLINE)]):
            with flags_of(rival, folder / "decisions", options.model) as own:
                self.builds[rival] = build_library(folder, rival, source, *flags, *own)
            self.changed[rival] = {each["function"] for each in changes(folder / "decisions")}
        self.times: dict[str, list[dict[str, float]]] = {}
        self.wrong: set[tuple[str, str]] = set()

    def state(self) -> Any:
        state = ctypes.create_string_buffer(STATE_BYTES)
        self.harness.save(state)
        return state

    def time_loop(self, name: str, arguments: ctypes.c_void_p) -> None:
        start, times = self.state(), 1

        def seconds(rival: str) -> float:
            self.harness.restore(start)
            self.checksum = self.harness.run(getattr(self.builds[rival], name), arguments, times)
            return max(ctypes.c_double.in_dll(self.harness, "seconds").value, 1e-6)

        while seconds("plain") < self.options.sample_ms / 1000 and times < MOST_REPETITIONS:
            times *= 2
        expected = (self.checksum.hex(), self.state().raw)
        for rival in self.builds:
            seconds(rival)
            if (self.checksum.hex(), self.state().raw) != expected:
                self.wrong.add((name, rival))
        self.times[name] = in_turns(seconds, list(self.builds), self.options.rounds)

    def run(self) -> None:
        """TSVC's own `main` makes each loop's arguments."""
        names = iter(self.names)

        @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
        def visit(arguments: int | None) -> None:
            name = next(names)
            if name in (self.options.loop or self.names):
                self.time_loop(name, ctypes.c_void_p(arguments))

        address = ctypes.cast(visit, ctypes.c_void_p).value
        ctypes.c_void_p.in_dll(self.harness, "visit").value = address
        self.builds["plain"].main(0, None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tsvc", type=Path, help="a checkout of github.com/UoB-HPC/TSVC_2")
    parser.add_argument("--march", default="native")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--sample-ms", type=float, default=2, help="the least, for plain clang")
    parser.add_argument("--model", help="in place of the shipped one")
    parser.add_argument("--rival", action="append", choices=RIVALS)
    parser.add_argument("--loop", action="append", help="by default, all")
    parser.add_argument("--log", type=Path, help="write every time there, as JSON")
    options = parser.parse_args()
    if not (options.tsvc / "src/tsvc.c").exists():
        sys.exit(f"there is no {options.tsvc}/src/tsvc.c")
    with tempfile.TemporaryDirectory() as folder:
        suite = Suite(options, Path(folder))
    suite.run()
    if options.log:
        options.log.write_text(json.dumps(suite.times))
    print_table(speedups_of(suite.times), suite.changed, details=True)
    for name, rival in sorted(suite.wrong):
        print(f"{name} gives another result with {rival}")
    print(f"{len(suite.times)} loops, {len(suite.wrong)} wrong results")
    return 1 if suite.wrong else 0


if __name__ == "__main__":
    sys.exit(main())
