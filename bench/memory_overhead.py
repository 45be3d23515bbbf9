"""Times torch_step.py alone, under `kernhone memory` and under Nsight Compute, in one run.

Usage: memory_overhead.py KERNHONE [STEPS [ROUNDS]]
"""

import sys

from torch_runs import NCU, median_times

PER_LINE_METRICS = ",".join(
    name + ending
    for name in ("memory_l2_theoretical_sectors_global", "memory_l1_wavefronts_shared")
    for ending in ("", "_ideal")
)


def main(kernhone: str, steps: str = "2", rounds: str = "3") -> None:
    wrappers = {
        "alone": [],
        "kernhone": [kernhone, "memory", "--"],
        "ncu": [*NCU, "--metrics", PER_LINE_METRICS],
    }
    times = median_times(wrappers, int(steps), int(rounds))
    alone, ours, peer = times.values()
    print(f"the steps are {peer.steps / ours.steps:.1f}x faster than under ncu")
    added, added_by_peer = ours.process - alone.process, peer.process - alone.process
    print(f"the process gains {added:.2f} s, {added / added_by_peer:.1%} of what ncu adds")


if __name__ == "__main__":
    main(*sys.argv[1:])
