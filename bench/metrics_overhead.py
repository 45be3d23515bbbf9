"""Times torch_step.py under `kernhone metrics` and under Nsight Compute with the same counters.

Nsight Compute is spared the four "Triage" counters: with those it did not end in over a minute.

Usage: metrics_overhead.py KERNHONE [STEPS [ROUNDS]]
"""

import subprocess
import sys

from torch_runs import NCU, median_times


def default_counters(kernhone: str) -> str:
    """They are the last word of the order that the collector gets."""
    echo = [kernhone, "metrics", "--", "sh", "-c", 'echo "$KERNHONE_ORDER"']
    names = subprocess.run(echo, capture_output=True, text=True).stdout.split()[-1].split(",")
    return ",".join(name for name in names if "Triage" not in name)


def main(kernhone: str, steps: str = "2", rounds: str = "3") -> None:
    wrappers = {
        "alone": [],
        "kernhone": [kernhone, "metrics", "--"],
        "ncu": [*NCU, "--cache-control", "none", "--metrics", default_counters(kernhone)],
    }
    _, ours, peer = median_times(wrappers, int(steps), int(rounds)).values()
    print(f"the steps are {peer.steps / ours.steps:.0f}x faster than under ncu")


if __name__ == "__main__":
    main(*sys.argv[1:])
