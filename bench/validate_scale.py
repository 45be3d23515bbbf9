"""Validates a kernel with a large output, all of which differs by rounding.

Usage: validate_scale.py KERNHONE GIB [OPTIONS]

It prints the time of the whole command, and the most memory that it held. In the emulator, the
device's memory is part of the program's and the workers'.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

SOURCE = Path(__file__).with_name("validate_kernels.cu")


def validate(kernhone: str, kib: int, options: tuple[str, ...]) -> int:
    """Gives Kernhone's own peak, in KiB."""
    sides = [
        f"--{side}={SOURCE} fill {kib} {at}" for at, side in enumerate(["reference", "candidate"])
    ]
    line = [kernhone, "validate", "--format", "json", "--kernel", "tested", *sides, *options]
    peak = 0
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            for row in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                peak = int(row.split()[1]) if row.startswith("VmHWM") else peak
            time.sleep(0.02)
        assert process.stdout
        report = json.load(process.stdout)
    if process.returncode or report["arrays"][0]["elements"] != kib << 8:
        sys.exit(f"it was not validated: {report}")
    return peak


def main(kernhone: str, gib: str, *options: str) -> None:
    small = validate(kernhone, 1024, options)  # which also builds it
    start = time.perf_counter()
    peak = validate(kernhone, int(float(gib) * 2**20), options)
    seconds = time.perf_counter() - start
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"{gib} GiB in {seconds:.1f} s")
    print(f"Kernhone held {peak >> 10} MiB, and {small >> 10} MiB for an output of 1 MiB.")
    print(f"The largest of all its processes, compilers included, held {largest >> 10} MiB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
