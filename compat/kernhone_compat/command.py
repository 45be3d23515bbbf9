"""`kernhone-compat`: puts in place what pip should not."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from kernhone import KernhoneError, UsageError, installation

from . import exit_status, write_whole

TOOLS = ("opt", "clang", "clang++")
MARK = "# Written by `kernhone-compat wrappers`."


def write_wrappers(folder: Path) -> None:
    """They would hide the real tools in PATH, so they go only where the user says."""
    for path in (folder / tool for tool in TOOLS):
        if path.is_symlink() or (path.exists() and not _is_wrapper(path)):
            raise UsageError(f"{path} exists, and is no wrapper. Name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for tool in TOOLS:
        # The current folder is the user's project, and must not be searched for modules.
        start = "import sys; del sys.path[:not sys.path[0]]; from kernhone_compat.llvm import main"
        line = shlex.join([sys.executable, "-c", f"{start}; sys.exit(main(*sys.argv[1:]))", tool])
        write_whole(folder / tool, f'#!/bin/sh\n{MARK}\nexec {line} "$@"\n')
        (folder / tool).chmod(0o755)
        print(folder / tool)


def _is_wrapper(path: Path) -> bool:
    with path.open("rb") as file:
        return MARK.encode() in file.read(200)


def main() -> int:
    parser = argparse.ArgumentParser("kernhone-compat")
    commands = parser.add_subparsers(dest="command", required=True)
    wrappers = commands.add_parser("wrappers", help="write ml-llvm-project's opt and clang")
    wrappers.add_argument("folder", type=Path)
    commands.add_parser(
        "skills", add_help=False, help="install IntelliKit's skills; as kernhone skills install"
    )
    options, others = parser.parse_known_args()
    try:
        if options.command == "skills":
            program, skills = installation.program(), Path(__file__).with_name("skills")
            os.execv(program, [str(program), "skills", "install", f"--from={skills}", *others])
        write_wrappers(parser.parse_args().folder)
    except (KernhoneError, OSError) as fault:
        print(f"kernhone-compat: {fault}", file=sys.stderr)
        return exit_status(fault)
    return 0
