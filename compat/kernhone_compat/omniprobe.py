"""The `omniprobe` command. Each analyzer is one of Kernhone's commands, and a way to print it."""

import argparse
import contextlib
import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import kernhone
from kernhone.api.options import flags

from . import exit_status
from . import omniprobe_formats as formats

Printer = Callable[[Any], Iterator[str]]
Analyzer = tuple[Callable[..., kernhone.Run], dict[str, Any], Printer, Printer]

# The command and its own options; then what prints it for -t csv, and for -t json.
ANALYZERS: dict[str, Analyzer] = {
    "MemoryAnalysis": (kernhone.memory, {}, formats.memory_text, formats.memory_json),
    "Heatmap": (kernhone.heatmap, {"page_size": "1M"}, formats.heat_text, formats.heat_json),
    "AddressLogger": (kernhone.addresses, {}, formats.addresses_csv, formats.addresses_json),
    "BasicBlockAnalysis": (kernhone.blocks, {}, formats.blocks_csv, formats.blocks_json),
    "BasicBlockLogger": (kernhone.blocks, {}, formats.blocks_csv, formats.blocks_json),
}
TIMING: Analyzer = (kernhone.trace, {}, formats.times_csv, formats.times_json)


def complain(message: object) -> None:
    print(f"omniprobe: {message}", file=sys.stderr)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "omniprobe", "omniprobe [options] -- COMMAND", "Omniprobe's analyzers, served by Kernhone"
    )
    add = parser.add_argument
    add(
        "-a", "--analyzers", nargs="+", default=["Heatmap"], help=f"{', '.join(ANALYZERS)}, or X.so"
    )
    add("-i", "--instrumented", action=argparse.BooleanOptionalAction, help="else only times")
    add("-k", "--kernels", metavar="REGEX")
    add("-d", "--dispatches", choices=["all", "1", "random"], default="all")
    add("-t", "--log-format", default="csv", help="csv or json")
    add("-l", "--log-location", default="console", help="a file to append to")
    add("-c", "--cache-location", help="not needed: Triton's kernels are found without it")
    for axis in "xyz":
        add(f"--filter-{axis}", metavar="N[:M]")
    add("--library-filter", metavar="FILE")
    add("--instrumentation-scope", dest="scope")
    add("--instrumentation-scope-file", dest="scope_file")
    add("-e", "--env-dump", action="store_true", help="print Kernhone's commands, and run nothing")
    add("-v", "--verbose", action="store_true", help="print them, and run them")
    add("command", nargs="*")
    return parser


def choose(options: argparse.Namespace) -> list[Analyzer]:
    if not options.instrumented:
        return [TIMING]
    chosen: list[Analyzer] = []
    for name in options.analyzers:
        if name.endswith(".so"):
            chosen.append((kernhone.addresses, {"handlers": [name]}, formats.own, formats.own_json))
        elif name not in ANALYZERS:
            complain(f"skipping {name}, which is none of {', '.join(ANALYZERS)}")
        elif ANALYZERS[name] not in chosen:
            chosen.append(ANALYZERS[name])
    if not chosen:
        raise kernhone.UsageError("no analyzer is left to run")
    return chosen


def filters(options: argparse.Namespace) -> dict[str, Any]:
    launches = {"all": None, "1": "first", "random": "random"}[options.dispatches]
    names = ["library_filter"]
    if options.instrumented:
        names += ["filter_x", "filter_y", "filter_z", "scope", "scope_file"]
    chosen = {name: getattr(options, name) for name in names}
    return {"kernel": options.kernels, "launches": launches, "per_launch": True, **chosen}


def open_log(location: str) -> contextlib.AbstractContextManager[IO[str]]:
    if location in ("", "console"):
        return contextlib.nullcontext(sys.stdout)
    Path(location).parent.mkdir(parents=True, exist_ok=True)
    return Path(location).open("a", encoding="utf-8")


def run(options: argparse.Namespace, command: list[str]) -> int:
    analyzers, shared = choose(options), filters(options)
    if options.env_dump or options.verbose:
        for function, own, *_ in analyzers:
            named = {"handler" if key == "handlers" else key: value for key, value in own.items()}
            line = shlex.join(
                ["kernhone", function.__name__, *flags(shared | named), "--", *command]
            )
            print(line, file=sys.stdout if options.env_dump else sys.stderr)
    if options.env_dump:
        return 0
    with open_log(options.log_location) as log:
        for function, own, as_csv, as_json in analyzers:
            try:
                result, status = function(command, capture_output=False, **shared, **own), 0
            except kernhone.KernhoneError as fault:
                if fault.result is not None or fault.status is None:  # else Kernhone has said why
                    complain(fault)
                if fault.result is None:
                    return exit_status(fault)
                result, status = fault.result, exit_status(fault)
            for kernel in result.unprobed:
                complain(f"{kernel.name} was not analysed: {kernel.reason}")
            for reason in [] if status else result.partial_reasons:
                complain(reason)
            for line in (as_json if options.log_format == "json" else as_csv)(result):
                print(line, file=log)
            log.flush()
            if status:
                return status
    return 0


def main() -> int:
    words, parser = sys.argv[1:], make_parser()
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:end])
    command = options.command + words[end + 1 :]
    if not command and not options.env_dump:
        parser.error("name the command to run, after --")
    if options.log_format not in ("csv", "json"):
        complain(f"there is no format {options.log_format}; writing csv")
    try:
        return run(options, command)
    except (kernhone.KernhoneError, OSError) as fault:
        complain(fault)
        return exit_status(fault)
    except KeyboardInterrupt:
        return 130
