"""Reads a GPU's counters for seeded random requests, and prints them as chip_readings.csv has them.

Usage: read_chip.py SEED PATTERNS_FOR_EACH_INSTRUCTION. It needs nvcc, ncu and a Hopper GPU.
"""

import csv
import random
import subprocess
import sys
import tempfile
from pathlib import Path

WIDTHS = (1, 2, 4, 8, 16)
INSTRUCTIONS = [
    *((name, width) for name in ("load", "store", "load-local") for width in WIDTHS),
    ("increment", 4),
    *(("add", 4), ("swap", 4), ("swap", 8), ("load-matrix", 16), ("store-matrix", 16)),
]
# One counter at a time: several would have each launch replayed.
WAVEFRONTS = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"
SECTORS = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"


def lane_mask(rng, name):
    if name.endswith("matrix"):
        return rng.choice((0xFF, 0xFFFF, 0xFFFFFFFF))
    quarters = sum(0xFF << shift for shift in (0, 8, 16, 24) if rng.random() < 0.5)
    sparse = rng.getrandbits(32) & rng.getrandbits(32) & rng.getrandbits(32)
    prefix = (1 << rng.randint(1, 31)) - 1
    regular = rng.choice((0x55555555, 0x33333333, 0x11111111, 0x99999999, 0x0F0F0F0F))
    masks = (*[0xFFFFFFFF] * 4, rng.getrandbits(32), sparse, quarters, prefix, regular)
    return rng.choice(masks) or 1 << rng.randrange(32)


def elements(rng, width, count):
    """For each lane, the number of its element."""
    row = 128 // width
    stride = rng.choice((0, 1, 1, 2, 3, 4, 8, row, row + 1, rng.randint(0, 40)))
    run, pitch = 1 << rng.randint(1, 4), rng.choice((0, 8, row, row + 1, row + 4, 2 * row))
    few = [rng.randrange(4 * row) for _ in range(rng.randint(1, 6))]
    start, spread = rng.choice((0, 0, rng.randrange(row))), rng.choice((row, 2 * row, count))
    numbers = rng.choice(
        (
            [start + lane * stride for lane in range(32)],
            [start + lane % run + lane // run * pitch for lane in range(32)],
            [start + lane // run * stride for lane in range(32)],
            [rng.randrange(spread) for _ in range(32)],
            [rng.choice(few) for _ in range(32)],
            rng.sample(range(32), 32),
        )
    )
    # Wide loads are quicker when neighbours read the same, so make that common, and nearly so.
    if rng.random() < 0.4:
        first = rng.choice((1, 1, 2, 2, 3, 4))
        distances = (first, rng.choice((first, first, first, 0, 1, 2)))
        numbers = [numbers[min(lane, lane ^ distances[lane // 16])] for lane in range(32)]
        if rng.random() < 0.15:
            numbers[rng.randrange(32)] += 1
    return [number % count for number in numbers]


def patterns(seed, repeats):
    rng = random.Random(seed)
    for name, width in INSTRUCTIONS:
        size = 512 if name == "load-local" else 32768
        for _ in range(repeats * (3 if name in ("load", "store") and width > 4 else 1)):
            offsets = " ".join(str(n * width) for n in elements(rng, width, size // width))
            yield f"{name},{width},{lane_mask(rng, name):08x},{offsets}"


def read_counter(program, metric, requests):
    options = ["--csv", "--page=raw", "--clock-control=none", "--cache-control=none"]
    listing = program.with_name("requests")
    listing.write_text("\n".join(requests))
    command = ["ncu", *options, "--metrics", metric, program, listing]
    output = subprocess.run(command, text=True, capture_output=True, check=True).stdout
    rows = list(csv.DictReader(line for line in output.splitlines() if line.startswith('"')))
    return [int(row[metric].replace(",", "")) for row in rows[1:]]


def print_readings(program, metric, requests):
    """Takes from each reading what a launch costs by itself."""
    floor, *readings = read_counter(program, metric, ["nothing,4,1," + "0 " * 32, *requests])
    for request, reading in zip(requests, readings, strict=True):
        print(request, reading - floor, sep=",")


def main():
    requests = list(patterns(int(sys.argv[1]), int(sys.argv[2])))
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "one_request"
        source = Path(__file__).with_name("one_request.cu")
        subprocess.run(["nvcc", "-arch=native", "-o", program, source], check=True)
        print("instruction,bytes,lane_mask,offsets,transactions")
        print_readings(program, WAVEFRONTS, [line for line in requests if "local" not in line])
        print_readings(program, SECTORS, [line for line in requests if "local" in line])


if __name__ == "__main__":
    main()
