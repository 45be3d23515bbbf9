"""Times generated loops under each way of distributing them, and holds the estimate to the times.

    python bench/loops_estimate.py [--loops 300] [--first-seed 1000000] [--length 16000]

The shipped model has seen no seed from 1,000,000 on. All builds run in turns in one process, on the
same arrays, and a loop's time is its least CPU time.
"""

import argparse
import ctypes
import json
import math
import statistics
import subprocess
import tempfile
from pathlib import Path

from loops_rivals import RIVALS, changes, flags_of, generator, print_table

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


def build(folder: Path, name: str, source: str, *flags: str) -> ctypes.CDLL:
    output = folder / f"{name}.so"
    command = ["clang-22", "-O3", "-w", "-shared", "-fPIC", "-fno-semantic-interposition", *flags]
    subprocess.run([*command, "-xc", "-", "-o", output], input=source, text=True, check=True)
    return ctypes.CDLL(str(output), ctypes.RTLD_GLOBAL if name == "timer" else ctypes.RTLD_LOCAL)


def time_loop(timer: ctypes.CDLL, builds: dict, loop: generator.Loop, rounds: int) -> dict:
    runs = {name: getattr(library, f"run_{loop.seed}") for name, library in builds.items()}
    timer.fill(loop.types.encode())
    times = math.ceil(SAMPLE_SECONDS / timer.seconds(runs["plain"], 1))
    samples = [
        {name: timer.seconds(run, times) for name, run in runs.items()} for _ in range(rounds)
    ]
    # The first rounds let the values settle, so that every build sees the same branches.
    return {name: min(each[name] for each in samples[2:]) / times for name in runs}


def report_errors(rival: str, ratios: list[float], estimates: list[float | None]) -> None:
    errors = sorted(abs(math.log(a / b)) for a, b in zip(ratios, estimates, strict=True) if b)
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
        timer = build(
            folder, "timer", generator.declarations() + generator.filler() + TIMER, *common
        )
        timer.seconds.restype = ctypes.c_double
        for rival in rivals:
            with flags_of(rival, folder / "decisions", options.model) as flags:
                builds[rival] = build(folder, rival, generator.library(loops), *common, *flags)
            estimates[rival] = {
                each["function"]: each["plain_cost"] / each["chosen_cost"]
                for each in changes(folder / "decisions")
            }
    times = [time_loop(timer, builds, loop, options.rounds) for loop in loops]
    if options.log:
        options.log.write_text(json.dumps({"times": times, "estimates": estimates}))
    speedups = {rival: [each["plain"] / each[rival] for each in times] for rival in rivals[1:]}
    print_table(speedups, {rival: len(found) for rival, found in estimates.items()})
    for rival, ratios in speedups.items():
        report_errors(rival, ratios, [estimates[rival].get(f"loop_{loop.seed}") for loop in loops])


if __name__ == "__main__":
    main()
