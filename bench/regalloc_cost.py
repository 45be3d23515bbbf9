"""Measures the learned register allocation against greedy's: its cost, and the time to compile.

    bench/regalloc_cost.py [--log FILE] [--files N] [--model RUNNER] CORPUS ...

A corpus is as for `kernhone train`. Sources go through `kernhone cc`, and IR files through llc.
Files are taken in a seeded random order and each result is added to the log, so a run can be cut
short or resumed, and what it has is a fair sample.
"""

import argparse
import json
import math
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "python"))

from kernhone.train import programs  # noqa: E402
from kernhone.train.corpus import IR_ENDINGS, find_units  # noqa: E402


def command_for(unit, settings, folder, options):
    """With no settings, it is the plain compiler's."""
    remarks = folder / "remarks"
    words = [f"-kernhone-{each}" for each in settings or ()]
    if unit.file.suffix in IR_ENDINGS:
        words += [f"-pass-remarks-output={remarks}", "-pass-remarks-filter=^regalloc"]
        plugin = [f"-load-pass-plugin={programs.plugin()}"] if settings else []
        return [programs.llvm("llc"), *plugin, "-relocation-model=pic", "-filetype=obj", *words]
    words = [part for word in words for part in ("-mllvm", word)]
    words += [f"-foptimization-record-file={remarks}", "-foptimization-record-passes=^regalloc"]
    compiler = (
        [programs.kernhone(), "cc", "-fkernhone=regalloc"] if settings else [programs.clang()]
    )
    words += [f"--target={options.target}"] if options.target else []
    return [*compiler, *unit.flags, f"-O{options.level}", "-w", "-c", *words]


def greedys_own_account(remarks):
    """For each function: the cost of its spills and reloads, then of its copies, as LLVM says."""
    account = {}
    for remark in remarks.split("--- !"):
        if re.search(r"^Name: +SpillReloadCopies$", remark, re.M):
            costs = {kind: float(cost) for kind, cost in re.findall(r"(\w+)Cost: +'(.*)'", remark)}
            copies = costs.pop("TotalCopies", 0)
            account[re.search(r"^Function: +(.*)", remark, re.M)[1]] = sum(costs.values()), copies
    return account


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(unit, settings, options):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        decisions = folder / "decisions"
        decisions.touch()
        if settings is not None:
            settings = [*settings, f"decisions={decisions}"]
        command = [*command_for(unit, settings, folder, options), unit.file, "-o", folder / "o"]
        before = children_seconds()
        subprocess.run(command, cwd=unit.folder, check=True)
        seconds = children_seconds() - before
        lines = map(json.loads, decisions.read_text().splitlines())
        return {
            "seconds": seconds,
            "costs": [(each["plain_cost"], each["chosen_cost"]) for each in lines],
            "own": greedys_own_account((folder / "remarks").read_text(errors="replace")),
        }


def measure(unit, options):
    model = [f"model=regalloc={options.model}"] if options.model else []
    result = {"plain": build(unit, None, options), "policy": build(unit, model, options)}
    others = {
        "single try": [*model, "budget=1"],
        "8 tries": [*model, "budget=8"],
        "8 at random": ["model=regalloc=random:1", "budget=8"],
    }
    for name, settings in others.items():
        result[name] = build(unit, settings, options) if result["policy"]["costs"] else None
    return result


def log_ratios(results, search):
    """One for each function that spills. Those that the policy passes over count as no gain."""
    ratios = []
    for result in results:
        costs = [pair for pair in result[search]["costs"] if pair[0]] if result[search] else []
        spilling = sum(memory > 0 for memory, _ in result["plain"]["own"].values())
        # A cost can fall to nothing, and one function must not decide the mean.
        ratios += [math.log(max(chosen / plain, 0.1)) for plain, chosen in costs]
        ratios += [0.0] * (spilling - len(costs))
    return ratios


def own_log_ratios(results, search):
    ratios = []
    for result in results:
        after = (result[search] or result["plain"])["own"]
        for function, (memory, copies) in result["plain"]["own"].items():
            if memory > 0:
                now = after.get(function, (0, 0))
                ratios.append(math.log(max((now[0] + now[1] / 2) / (memory + copies / 2), 0.1)))
    return ratios


def percent_less(logs):
    error = statistics.stdev(logs) / math.sqrt(len(logs)) if len(logs) > 1 else math.nan
    mean = math.exp(statistics.mean(logs))
    return f"{100 * (1 - mean):6.2f}% ± {100 * mean * error:.2f}"


def show(results):
    policy, chance = log_ratios(results, "8 tries"), log_ratios(results, "8 at random")
    if not policy:
        sys.exit("no function spills")
    print(f"{len(policy)} functions that spill, in {len(results)} files. Less cost than greedy's:")
    print(
        f"{'':12}{'per function':>14}{'median':>9}{'total':>9}{'improved':>10}  by LLVM's remarks"
    )
    for search in ("policy", "single try", "8 tries", "8 at random"):
        logs = log_ratios(results, search)
        pairs = [pair for each in results if each[search] for pair in each[search]["costs"]]
        plain, chosen = map(sum, zip(*(pair for pair in pairs if pair[0]), strict=True))
        print(
            f"{search:12}{percent_less(logs)}{100 * (1 - math.exp(statistics.median(logs))):8.2f}%"
            f"{100 * (1 - chosen / plain):8.2f}%{sum(each < 0 for each in logs):10}"
            f"  {percent_less(own_log_ratios(results, search))}"
        )
    leads = [ours - theirs for ours, theirs in zip(policy, chance, strict=True)]
    print(
        f"Against random: {sum(each < 0 for each in leads)} wins, "
        f"{sum(each > 0 for each in leads)} losses, and{percent_less(leads)} less cost"
    )
    times = [(each["policy"]["seconds"], each["plain"]["seconds"]) for each in results]
    whole = sum(ours for ours, _ in times) / sum(theirs for _, theirs in times)
    ratios = sorted(ours / theirs for ours, theirs in times)
    print(
        f"Processor time: {whole:.2f} "
        f"times the plain compiler's in all; for a file, {statistics.median(ratios):.2f} at the "
        f"median, {ratios[-1]:.2f} at worst, and above 3 in {sum(each > 3 for each in ratios)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--log", type=Path, default=os.devnull)
    parser.add_argument("--files", type=int, help="only the first so many of the random order")
    parser.add_argument("--level", choices=("1", "2", "3"), default="3", help="for sources")
    parser.add_argument("--target", help="for sources, such as aarch64-linux-gnu")
    parser.add_argument("--model", help="a runner, with any path absolute")
    options = parser.parse_args()
    units = sorted(find_units(options.corpus), key=lambda unit: (unit.file, unit.flags))
    random.Random(1).shuffle(units)
    units = units[: options.files]
    with options.log.open("a+", buffering=1) as log:
        log.seek(0)
        results = [json.loads(line) for line in log.readlines()][: len(units)]
        for unit in units[len(results) :]:
            results.append({"file": str(unit.file), **measure(unit, options)})
            log.write(json.dumps(results[-1]) + "\n")
    show(results)


if __name__ == "__main__":
    main()
