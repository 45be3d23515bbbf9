"""Times generated loops under each way of distributing them, and holds the estimate to the times.

    python bench/loops_estimate.py [--loops 300] [--first-seed 1000000] [--length 16000]

The shipped model has seen no seed from 1,000,000 on. All builds run in turns in one process, on the
same arrays, and a loop's speed-up is the median over rounds of its ratio of CPU times.
"""

import argparse
import ctypes
import json
import math
import statistics
import tempfile
from pathlib import Path

from loops_rivals import (
    RIVALS,
    Rounds,
    build_library,
    changes,
    flags_of,
    generator,
    in_turns,
    print_table,
    speedups_of,
)

TIMER = """
#include <time.h>
#include <xmmintrin.h>
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}
double seconds(double (*run)(int, int, int), int times) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040); // repeated runs must not sink into slow subnormal numbers
    run(MOST, 70, 0);
    double start = now();
    while (times--) run(MOST, 70, 0);
    _mm_setcsr(mode);
    return now() - start;
}
"""
SAMPLE_SECONDS = 2e-4


def time_loop(timer: ctypes.CDLL, builds: dict, loop: generator.Loop, rounds: int) -> Rounds:
    runs = {name: getattr(library, f"run_{loop.seed}") for name, library in builds.items()}
    timer.fill(loop.types.encode())
    times = math.ceil(SAMPLE_SECONDS / timer.seconds(runs["plain"], 1))
    # The first rounds let the values settle, so that every build sees the same branches.
    return in_turns(lambda name: timer.seconds(runs[name], times) / times, list(runs), rounds)[2:]


def report_errors(rival: str, ratios: dict[str, float], estimates: dict[str, float]) -> None:
    errors = sorted(
        abs(math.log(ratios[loop] / estimates[loop])) for loop in ratios if loop in estimates
    )
    if errors:
        print(
            f"{rival}: the estimated speed-up is off by a factor of "
            f"{math.exp(statistics.median(errors)):.2f} at the median, and "
            f"{math.exp(errors[len(errors) * 9 // 10]):.2f} at the 90th percentile"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=1_000_000)
    parser.add_argument("--length", type=int, default=16_000)
    parser.add_argument("--march", default="native")
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--model", help="in place of the shipped one")
    parser.add_argument("--rival", action="append", choices=RIVALS, help="by default, all")
    parser.add_argument("--log", type=Path, help="write each loop's times there, as JSON")
    options = parser.parse_args()
    loops = [generator.generate(options.first_seed + at) for at in range(options.loops)]
    rivals = list(dict.fromkeys(["plain", *(options.rival or RIVALS)]))
    common = (f"-march={options.march}", f"-DMOST={options.length}")
    builds, estimates = {}, {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        timer = build_library(
            folder, "harness", generator.declarations() + generator.filler() + TIMER, *common
        )
        timer.seconds.restype = ctypes.c_double
        for rival in rivals:
            with flags_of(rival, folder / "decisions", options.model) as flags:
                builds[rival] = build_library(
                    folder, rival, generator.library(loops), *common, *flags
                )
            estimates[rival] = {
                each["function"]: each["plain_cost"] / each["chosen_cost"]
                for each in changes(folder / "decisions")
            }
    times = {f"loop_{loop.seed}": time_loop(timer, builds, loop, options.rounds) for loop in loops}
    if options.log:
        options.log.write_text(json.dumps({"times": times, "estimates": estimates}))
    speedups = speedups_of(times)
    print_table(speedups, estimates, details=False)
    for rival, ratios in speedups.items():
        report_errors(rival, ratios, estimates[rival])


if __name__ == "__main__":
    main()
