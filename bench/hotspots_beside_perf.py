"""Compares `kernhone hotspots` with `perf record`, in one run: the shares, and the time added.

Usage: hotspots_beside_perf.py KERNHONE [ROUNDS [PROGRAM [ARGS]]]

Without a program it builds one whose functions take 60%, 30% and 10% of about three seconds.
Times are of the whole command: Kernhone's include its report, and perf's do not.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

KNOWN_SOURCE = Path(__file__).resolve().parent.parent / "tests/collect/cpu/programs/shares.c"
KNOWN_SHARES = {"heavy": 60.0, "middling": 30.0, "light": 10.0}
SHOWN_FUNCTIONS = 6
# These leave out the slow steps that perf takes before and after the program.
PERF = ["perf", "record", "--quiet", "--no-buildid", "--no-bpf-event"]

Shares = dict[str, float]


def seconds_of(command: list[str], cache: Path) -> float:
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
    return time.perf_counter() - start


def shares_of_kernhone(report: Path) -> Shares:
    functions = json.loads(report.read_text())["functions"]
    return {function["name"]: function["self_percent"] for function in reversed(functions)}


def shares_of_perf(recording: Path) -> Shares:
    command = ["perf", "report", "--stdio", "--no-children", "--sort=symbol", "-i", str(recording)]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    shares: Shares = {}
    for percent, symbol in re.findall(r"^ *([\d.]+)% +\[.\] (\S+)", report, re.MULTILINE):
        name = symbol.partition(".")[0]  # heavy.constprop.0
        shares[name] = shares.get(name, 0) + float(percent)
    return shares


def print_shares(ours: list[Shares], peers: list[Shares], known: Shares) -> None:
    sums: Counter[str] = Counter()
    for shares in peers:
        sums.update(shares)
    print(f"{'function':32}{'known':>7}{'kernhone':>10}{'perf':>7}  largest gap in one round")
    for name in known or [name for name, _ in sums.most_common(SHOWN_FUNCTIONS)]:
        own, peer = ([shares.get(name, 0) for shares in side] for side in (ours, peers))
        gap = max(abs(left - right) for left, right in zip(own, peer, strict=True))
        means = f"{statistics.mean(own):10.1f}{statistics.mean(peer):7.1f}"
        print(f"{name[:31]:32}{known.get(name, '-'):>7}{means}  {gap:.1f} points")


def print_times(times: dict[str, list[float]]) -> None:
    print(f"\n{'':32}{'median':>8}{'added':>8}{'fastest':>10}{'added':>8}")
    for name, seconds in times.items():
        ratios = [own / alone for own, alone in zip(seconds, times["alone"], strict=True)]
        print(
            f"{name:32}{statistics.median(seconds):7.3f}s{statistics.median(ratios) - 1:8.1%}"
            f"{min(seconds):9.3f}s{min(seconds) / min(times['alone']) - 1:8.1%}"
        )


def compare(kernhone: str, rounds: int, line: list[str], known: Shares, folder: Path) -> None:
    report, flat, deep = folder / "report.json", folder / "flat.data", folder / "deep.data"
    wrappers = {
        "alone": [],
        "kernhone hotspots": [kernhone, "hotspots", f"--output={report}", "--"],
        "perf record": [*PERF, f"--output={flat}", "--"],
        "perf record --call-graph dwarf": [*PERF, f"--output={deep}", "--call-graph=dwarf", "--"],
    }
    times: dict[str, list[float]] = {name: [] for name in wrappers}
    ours, peers = [], []
    for _ in range(rounds):
        for name, wrapper in wrappers.items():
            times[name].append(seconds_of([*wrapper, *line], folder))
        ours.append(shares_of_kernhone(report))
        peers.append(shares_of_perf(flat))
        deep.unlink()  # or the disk would be busy with it during the next round
    print_shares(ours, peers, known)
    print_times(times)


def main(kernhone: str, rounds: str = "5", *line: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = str(folder / "shares")
        if not line:
            subprocess.run(["cc", "-O2", "-g", KNOWN_SOURCE, "-o", program], check=True)
        known = {} if line else KNOWN_SHARES
        compare(kernhone, int(rounds), list(line or (program, "250")), known, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
