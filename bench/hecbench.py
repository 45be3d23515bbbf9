"""Build HeCBench's CUDA and HIP programs for the emulator, run them, and count who passes.

Usage: python bench/hecbench.py PATH_TO_HECBENCH [--kernhone build/bin/kernhone] [NAME ...]

Nothing here knows any one program. Which are tried, and at what size, follows from these rules:

Tried    Every `*-cuda` and `*-hip` folder from a to l that needs no library beyond the runtime
         (CUB, being the toolkit's headers, is allowed), which as built prints PASS or FAIL,
         and whose `make run` names no absent file and gives a size. With --fixed-size: those that
         give none, and so run at a size meant for a GPU.
Built    By its own Makefile, with `kernhone cc -fkernhone=emulator` as the compiler, for the
         default chips: sm_90 and gfx942.
Size     The first command of `make run`. Arguments that the usage text calls repeats become 1, and
         block sizes stay. The other integers above 32 are its sizes: the largest is cut to the
         next lower power of two until their product is within a bound. A run that uses up its
         processor time is tried again under the next bound; after the last it is too large.
Verdict  It passes if it exits with 0, prints PASS and never FAIL, and the emulator reports no
         fault. One that is too large or does not build counts as not passing.
"""

import argparse
import json
import math
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

KINDS = ("cuda", "hip")
SMALLEST_SIZE = 32
SIZE_STEPS = ((2**18, SMALLEST_SIZE), (2**8, SMALLEST_SIZE), (1, 2))  # the product; each at least
SOURCE_SUFFIXES = {".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hip", ".hpp"}
LIBRARY_HEADER = re.compile(
    r"#\s*include\s*[<\"]((cu|hip|roc)(blas|dnn|fft|rand|solver|sparse|wmma)|[nr]ccl|miopen|"
    r"hipcub|rocprim|thrust|mpi\.h|boost|gsl|ATen|execution>)",
    re.IGNORECASE,
)
LIBRARY_FLAG = re.compile(r"\s-l(?!(m|pthread|rt|cuda|cudart|amdhip64)\b)")
ANY_NAME = re.compile("")
REPEAT_NAME = re.compile(r"repe|iter|passes", re.IGNORECASE)
BLOCK_NAME = re.compile(r"block.size|work-?group|threads", re.IGNORECASE)


@dataclass(frozen=True)
class Program:
    folder: Path
    command: list[str]
    names: list[str]  # of the command's words; empty where unknown

    def integers(self, named: re.Pattern[str]) -> set[int]:
        """Return the places in the command of the integers with such a name."""
        pairs = enumerate(zip(self.command, self.names, strict=True))
        return {place for place, (word, name) in pairs if word.isdigit() and named.search(name)}

    def sizes(self) -> dict[int, int]:
        places = self.integers(ANY_NAME) - self.integers(REPEAT_NAME) - self.integers(BLOCK_NAME)
        values = {place: int(self.command[place]) for place in sorted(places)}
        return {place: value for place, value in values.items() if value > SMALLEST_SIZE}


@dataclass(frozen=True)
class Outcome:
    name: str
    verdict: str  # passed, failed, not built, too large
    command: list[str]
    seconds: float  # of processor time
    detail: str


def make(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["make", *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )


def names_absent_file(folder: Path, word: str) -> bool:
    looks_like_path = re.search(r"/|\.[a-z]", word) is not None
    return looks_like_path and not (folder / word).exists()


def name_arguments(command: list[str], sources: str) -> list[str]:
    """Name each word of the command, by the usage text or else by the option before it."""
    usage = re.search(r"usage ?:(.*?)\b(return|exit)\b", sources, re.IGNORECASE | re.DOTALL)
    names = ["", *re.findall(r"<([^<>\"\n]+)>", usage.group(1) if usage else "")]
    if len(names) >= len(command) and not any(word.startswith("-") for word in command):
        return names[: len(command)]
    return [word if word.startswith("-") else "" for word in ["", *command[:-1]]]


def examine(folder: Path) -> Program | None:
    """Return the program in `folder`, if the rules say that it is to be tried."""
    if not (folder / "Makefile").is_file():
        return None
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    recipe = make(folder, "--dry-run", "--always-make", "run").stdout.replace("\\\n", " ")
    borrowed = [folder / word for word in recipe.split() if word.startswith("../")]
    text = "".join(
        path.read_text(errors="replace")
        for path in [*files, *borrowed]
        if path.suffix in SOURCE_SUFFIXES and path.is_file()
    )
    commands = [line for line in recipe.splitlines() if line.lstrip().startswith("./")]
    if not commands or "PASS" not in text or "FAIL" not in text:
        return None
    if LIBRARY_HEADER.search(text) or LIBRARY_FLAG.search(recipe):
        return None
    command = shlex.split(commands[0], comments=True)
    # The suite keeps its large data files elsewhere, and a `.dvc` file in their place.
    if any(path.suffix == ".dvc" for path in files):
        return None
    if any(names_absent_file(folder, word) for word in command[1:]):
        return None
    return Program(folder, command, name_arguments(command, text))


def shrink(program: Program, bound: int, least: int) -> list[str]:
    """Return the program's command with its sizes' product within `bound`, where that can be."""
    sizes = program.sizes()
    while math.prod(sizes.values()) > bound and max(sizes.values()) > least:
        largest = max(sizes, key=sizes.__getitem__)
        sizes[largest] = 1 << ((sizes[largest] - 1).bit_length() - 1)
    values = sizes | dict.fromkeys(program.integers(REPEAT_NAME), 1)
    return [str(values.get(place, word)) for place, word in enumerate(program.command)]


def first_complaint(output: str) -> str:
    lines = output.strip().splitlines() or [""]
    complaints = (
        line
        for sign in ("kernhone:", "error|undefined", "FAIL")
        for line in lines
        if re.search(sign, line)
    )
    return next(complaints, lines[-1]).strip()[:300]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(program: Program, command: list[str], cpu_seconds: int) -> Outcome:
    """Run one command. Processor time is what is bounded, so a busy machine changes nothing."""
    name = program.folder.name
    started = children_seconds()
    result = subprocess.run(
        command,
        cwd=program.folder,
        env={**os.environ, "OMP_WAIT_POLICY": "passive"},  # or waiting would count as work
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds)),
    )
    seconds = round(children_seconds() - started, 2)
    complained = "FAIL" in result.stdout or "kernhone:" in result.stdout
    if result.returncode == 0 and "PASS" in result.stdout and not complained:
        return Outcome(name, "passed", command, seconds, "")
    if result.returncode == -signal.SIGKILL and not complained:
        return Outcome(name, "too large", command, seconds, "")
    detail = f"exit {result.returncode}: {first_complaint(result.stdout)}"
    return Outcome(name, "failed", command, seconds, detail)


def judge(program: Program, kernhone: Path, cpu_seconds: int, given: str | None) -> Outcome | None:
    """Build and run the program. None if it turns out to have been built without its checks."""
    compiler = f"{shlex.quote(str(kernhone))} cc -fkernhone=emulator"
    variables = [f"{variable}={compiler}" for variable in ("CC", "NVCC", "HIPCC")]
    built = make(program.folder, "--silent", "--always-make", "ARCH=sm_90", *variables)
    if built.returncode != 0:
        return Outcome(program.folder.name, "not built", [], 0, first_complaint(built.stdout))
    commands = dict.fromkeys(tuple(shrink(program, *step)) for step in SIZE_STEPS)
    if b"PASS" not in (program.folder / program.command[0]).read_bytes():
        return None
    for command in [(program.command[0], *given.split())] if given else commands:
        outcome = run(program, list(command), cpu_seconds)
        if outcome.verdict != "too large":
            break
    return outcome


def summarise(kind: str, outcomes: list[Outcome]) -> str:
    counts = Counter(outcome.verdict for outcome in outcomes)
    share = counts["passed"] / max(len(outcomes), 1)
    return (
        f"{kind}: {counts['passed']} of {len(outcomes)} pass ({share:.0%}); "
        f"{counts['failed']} fail, {counts['not built']} do not build, "
        f"{counts['too large']} are too large at every size tried"
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suite", type=Path, help="a checkout of HeCBench, which is built in place")
    parser.add_argument("names", nargs="*", help="try only these folders")
    parser.add_argument("--kernhone", type=Path, default=Path("build/bin/kernhone"))
    parser.add_argument("--cpu-seconds", type=int, default=20, help="for each run")
    parser.add_argument("--fixed-size", action="store_true", help="try those that take no size")
    parser.add_argument(
        "--arguments",
        nargs=2,
        action="append",
        default=[],
        metavar=("PROGRAM", "WORDS"),
        help="for a program whose sizes depend on each other, so that the rule's are invalid",
    )
    parser.add_argument("--json", type=Path, help="also write every outcome to this file")
    options = parser.parse_intermixed_args()
    if not (options.suite / "src").is_dir():
        parser.error(f"{options.suite} has no src folder: is it a checkout of HeCBench?")

    kernhone, given = options.kernhone.resolve(), dict(options.arguments)
    outcomes: dict[str, list[Outcome]] = {kind: [] for kind in KINDS}
    for kind in KINDS:
        for folder in sorted((options.suite / "src").glob(f"[a-l]*-{kind}")):
            if options.names and folder.name not in options.names:
                continue
            program = examine(folder)
            if not program or bool(program.sizes()) == options.fixed_size:
                continue
            arguments = given.get(folder.name.removesuffix(f"-{kind}"))
            if outcome := judge(program, kernhone, options.cpu_seconds, arguments):
                outcomes[kind].append(outcome)
                print(
                    f"{outcome.name:32} {outcome.verdict:9} {outcome.seconds:6.1f} s  "
                    f"{shlex.join(outcome.command)}  {outcome.detail}",
                    flush=True,
                )
    for kind in KINDS:
        print(summarise(kind, outcomes[kind]))
    if options.json:
        rows = [asdict(outcome) for kind in KINDS for outcome in outcomes[kind]]
        options.json.write_text(json.dumps(rows, indent=1) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
