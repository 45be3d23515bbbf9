"""Measures `kernhone cc -Oz` against clang, file by file: the bytes saved, and the time it takes.

    bench/phases_size.py --log FILE compile_commands.json ...

The databases must compile with -Oz. Files are taken in a seeded random order and each result is
added to the log, so a run can be cut short or resumed, and what it has is a fair sample.
"""

import argparse
import json
import math
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "python"))

from kernhone.train.evaluate import against_random, summarise  # noqa: E402

DEEP_BUDGET = 250
SEARCHES = {
    "policy": [],
    "random": ["-fkernhone-model=phases=random:1"],
    "deep": [f"-fkernhone-budget={DEEP_BUDGET}"],
}


def words_of(entry):
    return list(entry.get("arguments") or shlex.split(entry["command"]))


def cpu_seconds(command, entry, folder, cache):
    words = words_of(entry)
    words[words.index("-o") + 1] = folder / "out.o"
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    with subprocess.Popen([*command, *words[1:]], cwd=entry["directory"], env=environment) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{entry['file']} does not compile")
    return usage.ru_utime + usage.ru_stime


def measure(entry, search, options):
    is_cxx = not entry["file"].endswith(".c")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cache, report = options.cache or folder, folder / "report.json"
        kernhone = [options.prefix / "bin" / ("kernhone-c++" if is_cxx else "kernhone-cc")]
        kernhone += ["-Xclang", "-mllvm", "-Xclang", f"-kernhone-report={report}"]
        seconds = {"first": cpu_seconds([*kernhone, *SEARCHES[search]], entry, folder, cache)}
        result = json.loads(report.read_text())
        if search == "policy" and not result["cached"]:
            clang = ["clang++-22" if is_cxx else "clang-22"]
            seconds["clang"] = cpu_seconds(clang, entry, folder, cache)
            seconds["cached"] = cpu_seconds(kernhone, entry, folder, cache)
    return {"output": key(entry), "search": search, "seconds": seconds, "report": result}


def key(entry):
    words = words_of(entry)
    return str(Path(entry["directory"], words[words.index("-o") + 1]))


def show_rows(title, rows):
    print(f"\n{title}\n{'':16}{'budget':>7}{'per file':>10}{'with unwind':>13}{'total':>9}")
    for row in rows:
        print(
            f"{row['search']:16}{row['budget']:7}{row['smaller_percent']:9.2f}%"
            f"{row['with_unwind_percent']:12.2f}%{row['total_percent']:8.2f}%"
        )


def show_deep_estimate(everything, policy, deep, most_bytes):
    """What the deep search adds in its sample, applied to all the files that it was drawn from."""
    lead = against_random(deep, policy, "bytes")
    share = statistics.mean(each["plain"]["bytes"] <= most_bytes for each in everything)
    default = 1 - summarise("policy", everything, everything[0]["budget"])["smaller_percent"] / 100
    left = default * math.exp(-share * lead["lead_points"] / 100)
    error = f"{left * share * lead['standard_error']:.2f}" if len(deep) > 1 else "unknown"
    print(
        f"estimate for all {len(everything)} files, of which {1 - share:.1%} are too large and "
        f"keep their default result: {100 * (1 - left):.2f}%, with a standard error of {error}"
    )
    least = default * math.exp(-len(deep) / len(everything) * lead["lead_points"] / 100)
    print(f"with no gain at all in the files that were not searched: {100 * (1 - least):.2f}%")


def show(results, deep_bytes):
    """Every file with any bytes counts, those that hold only data too."""
    files = [each for each in results.values() if "policy" in each]
    files = [each for each in files if each["policy"]["report"]["plain"]["bytes"]]
    for other in SEARCHES:
        sample = [each for each in files if other in each]
        if not sample:
            continue
        policy = [each["policy"]["report"] for each in sample]
        others = [each[other]["report"] for each in sample]
        rows = [summarise("first choice", policy, 1)]
        rows += [summarise("policy", policy, policy[0]["budget"])]
        rows += [summarise(other, others, others[0]["budget"])] if other != "policy" else []
        show_rows(f"{len(sample)} files", rows)
        if other == "random":
            print(against_random(policy, others, "bytes"))
        if other == "deep":
            everything = [each["policy"]["report"] for each in files]
            show_deep_estimate(everything, policy, others, deep_bytes)
    timed = [each["policy"]["seconds"] for each in files if "clang" in each["policy"]["seconds"]]
    for build in ("first", "cached") if timed else ():
        total = sum(each[build] for each in timed) / sum(each["clang"] for each in timed)
        mean = statistics.geometric_mean(each[build] / each["clang"] for each in timed)
        print(f"{build} build: {total:.2f} times clang's CPU time in all, {mean:.2f} per file")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="*", type=Path)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--search", choices=SEARCHES, action="append", help="default: all")
    parser.add_argument("--files", type=int, help="only the first so many of the random order")
    parser.add_argument("--deep-bytes", type=int, default=math.inf, help="no deep search above it")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--cache", type=Path, help="keep the cache here, for a later build")
    parser.add_argument("--prefix", type=Path, default=ROOT / "build")
    options = parser.parse_args()

    entries = [entry for path in options.databases for entry in json.loads(path.read_text())]
    entries = [each for each in entries if each["file"].endswith((".c", ".cc", ".cpp"))]
    entries.sort(key=key)
    random.Random(1).shuffle(entries)
    results = defaultdict(dict)
    with options.log.open("a+", buffering=1) as log:
        log.seek(0)
        for result in map(json.loads, log.readlines()):
            results[result["output"]][result["search"]] = result

        def work_on(entry):
            done = results[key(entry)]
            for search in options.search or SEARCHES:
                size = done["policy"]["report"]["plain"]["bytes"] if "policy" in done else 0
                if search not in done and (search != "deep" or size <= options.deep_bytes):
                    done[search] = measure(entry, search, options)
                    log.write(json.dumps(done[search]) + "\n")

        with ThreadPoolExecutor(options.jobs) as pool:
            list(pool.map(work_on, entries[: options.files]))
    show(results, options.deep_bytes)


if __name__ == "__main__":
    main()
