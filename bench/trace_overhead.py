"""Times torch_step.py alone and under `kernhone trace`, by turns.

Usage: trace_overhead.py KERNHONE [STEPS [ROUNDS]]
"""

import sys

from torch_runs import median_times


def main(kernhone: str, steps: str = "200", rounds: str = "3") -> None:
    wrappers = {"alone": [], "kernhone": [kernhone, "trace", "--"]}
    alone, traced = median_times(wrappers, int(steps), int(rounds)).values()
    print(f"tracing adds {traced.steps / alone.steps - 1:.1%} to the steps")
    print(f"and {traced.process / alone.process - 1:.1%} to the process")


if __name__ == "__main__":
    main(*sys.argv[1:])
