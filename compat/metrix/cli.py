"""The `metrix` command."""

import argparse
import csv
import io
import json
import math
import re
import sys
import warnings
from pathlib import Path

import kernhone
from kernhone.api import process
from kernhone_compat import exit_status, for_json, spreadsheet_text, write_whole

from . import KernelResults, Metrix, Statistics, __version__

SUMMARY = ("min", "max", "avg")
COUNTER = re.compile(r"\b(?:[a-z0-9]+__[\w.]+|[A-Z][A-Z0-9]+_\w+)")


def as_json(kernels: list[KernelResults]) -> str:
    def summary(value: Statistics) -> dict[str, object]:
        reason = {"reason": value.reason} if value.reason else {}
        return {part: getattr(value, part) for part in SUMMARY} | reason

    document = {
        kernel.name: {
            "duration_us": summary(kernel.duration_us),
            "metrics": {
                name: summary(value) | {"count": value.count, "unit": value.unit}
                for name, value in kernel.metrics.items()
            },
        }
        for kernel in kernels
    }
    return json.dumps(for_json(document), indent=2) + "\n"


def as_csv(kernels: list[KernelResults]) -> str:
    names = list(kernels[0].metrics)
    table = csv.writer(text := io.StringIO())
    times = [f"duration_{part}_us" for part in SUMMARY]
    table.writerow(["dispatch_key", *times, *(f"{n}_{part}" for n in names for part in SUMMARY)])
    for kernel in kernels:
        values = [kernel.duration_us, *(kernel.metrics.get(name) for name in names)]
        cells = [getattr(value, part, None) for value in values for part in SUMMARY]
        table.writerow([spreadsheet_text(kernel.name), *for_json(cells)])
    return text.getvalue()


def as_text(kernels: list[KernelResults]) -> str:
    lines = []
    for kernel in kernels:
        key, colon, name = kernel.name.partition(":")
        is_launch = colon and key.startswith("dispatch_") and key[9:].isdecimal()
        title = f"Dispatch #{key[9:]}: {name}" if is_launch else f"Kernel: {kernel.name}"
        time = kernel.duration_us
        shown = f"{time.min:.2f} - {time.max:.2f} μs (avg={time.avg:.2f})"
        duration = f"unknown ({time.reason})" if time.reason else shown
        lines += ["", "─" * 80, title, "─" * 80, f"Duration: {duration}"]
        groups: dict[str, list[str]] = {}
        for metric, value in kernel.metrics.items():
            group, _, label = metric.partition(".")
            shown = f"{value.avg:10.2f} {value.unit}"
            amount = f"   unknown ({value.reason})" if value.reason else shown
            label = (label or metric).replace("_", " ").title()
            groups.setdefault(group.upper(), []).append(f"  {label:45} {amount}")
        for group, rows in groups.items():
            lines += ["", f"{group}:", *rows]
    return "\n".join(lines) + "\n"


def profile(options: argparse.Namespace) -> int:
    if options.quiet or options.log == "error":
        warnings.simplefilter("ignore")
    kernels = (
        Metrix()
        .profile(
            options.target,
            metrics=options.metrics and [name.strip() for name in options.metrics.split(",")],
            profile=options.profile,
            kernel_filter=options.kernel,
            time_only=options.time_only,
            num_replays=options.num_replays,
            aggregate_by_kernel=options.aggregate,
            timeout_seconds=options.timeout,
        )
        .kernels
    )
    if not kernels:
        print(f"metrix: no kernel matched '{options.kernel}'", file=sys.stderr)
        return 1
    if options.top:
        kernels.sort(key=lambda each: math.inf if each.duration_us.reason else -each.avg_time_us)
        del kernels[options.top :]
    if options.output:
        layout = {".json": as_json, ".csv": as_csv}.get(options.output.suffix.lower(), as_text)
        write_whole(options.output, layout(kernels))
    else:
        print(as_text(kernels), end="")
    return 0


def counters() -> dict[str, list[str]]:
    """The vendors' counters that the metrics read, each with the metrics that read it."""
    found: dict[str, list[str]] = {}
    names = [metric.name for metric in kernhone.list_metrics().catalog]
    for metric in kernhone.list_metrics(",".join(names)).catalog:
        formulas = [
            row["formula"] or "" for rows in (metric.formulas or {}).values() for row in rows
        ]
        for counter in dict.fromkeys(COUNTER.findall(" ".join(formulas))):
            found.setdefault(counter, []).append(metric.name)
    return found


def list_items(options: argparse.Namespace) -> int:
    catalog = kernhone.list_metrics()
    if options.item_type == "metrics":
        chosen = Metrix().list_metrics(options.category)
        rows = {m.name: f"{m.meaning} ({m.unit})" for m in catalog.catalog if m.name in chosen}
    elif options.item_type == "profiles":
        rows = {each.name: each.meaning for each in catalog.profiles}
    elif options.item_type == "counters":
        rows = dict.fromkeys(sorted(counters()), "")
    else:
        found = kernhone.devices()
        rows = {chip.arch: f"{chip.name}, emulated" for chip in found.emulated}
        rows |= {gpu.arch: gpu.name for gpu in found.devices}
    for name, meaning in rows.items():
        print(f"{name:36} {meaning}".rstrip())
    return 0


def describe(options: argparse.Namespace) -> int:
    if options.info_type == "metric":
        print(process.run_checked(["metrics", "--explain", options.name]).stdout, end="")
        return 0
    profiles = {each.name: each.metrics for each in kernhone.list_metrics().profiles}
    known = profiles if options.info_type == "profile" else counters()
    if options.name not in known:
        kind = options.info_type
        raise kernhone.UsageError(f"there is no {kind} {options.name}; see metrix list {kind}s")
    print(f"{options.name} is for these metrics:", *known[options.name], sep="\n  ")
    return 0


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("metrix", description="GPU metrics, served by Kernhone")
    parser.add_argument("--version", action="version", version=f"metrix {__version__} (Kernhone)")
    commands = parser.add_subparsers(required=True, metavar="profile|list|info")

    command = commands.add_parser("profile", help="run a program; this word may be left out")
    command.set_defaults(run=profile)
    command.add_argument("target", help="the program and its arguments, in quotes")
    command.add_argument("-p", "--profile")
    command.add_argument("-m", "--metrics", help="with commas between")
    command.add_argument("--time-only", action="store_true")
    command.add_argument("-k", "--kernel", help="a regular expression")
    command.add_argument("--top", type=int)
    command.add_argument("-o", "--output", type=Path, help=".json, .csv, or else text")
    command.add_argument("--timeout", type=float, default=60, help="seconds for each run")
    command.add_argument("-l", "--log", choices=["debug", "info", "warning", "error"])
    command.add_argument("-q", "--quiet", action="store_true")
    command.add_argument("--no-counters", action="store_true", help="has no effect")
    command.add_argument("-n", "--num-replays", type=int, default=10)
    command.add_argument("--aggregate", action="store_true", help="by kernel, not by launch")

    command = commands.add_parser("list", help="name what there is")
    command.set_defaults(run=list_items)
    command.add_argument("item_type", choices=["metrics", "profiles", "counters", "devices"])
    command.add_argument("-c", "--category")

    command = commands.add_parser("info", help="describe one of them")
    command.set_defaults(run=describe)
    command.add_argument("info_type", choices=["metric", "profile", "counter"])
    command.add_argument("name")
    return parser


def main() -> int:
    words = sys.argv[1:]
    if words and words[0] not in ("profile", "list", "info", "--version", "-h", "--help"):
        words.insert(0, "profile")
    options = make_parser().parse_args(words)
    warnings.formatwarning = lambda message, *_, **__: f"metrix: {message}\n"
    try:
        status: int = options.run(options)
    except (kernhone.KernhoneError, OSError) as fault:
        print(f"metrix: {fault}", file=sys.stderr)
        return exit_status(fault)
    return status
