"""`opt`, `clang` and `clang++` with ml-llvm-project's flags.

Those flags are taken out and replaced by Kernhone's. All others reach the stock tool as they were.
"""

import os
import re
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

from kernhone import KernhoneError, UsageError, installation

from . import exit_status


@dataclass(frozen=True)
class Optimisation:
    policy: str  # as in -fkernhone=
    switches: tuple[str, ...]  # any of these flags asks for it
    opt_pass: str | None
    # The flags that choose its runner.
    onnx: str
    pipe: str
    pipe_name: str
    data_format: str
    address: str
    training: str | None
    default_pipe: str | None


OPTIMISATIONS = [
    Optimisation(
        "phases", ("poset-rl", "OPosetRL"), "kernhone-phases",
        "use-onnx", "use-pipe", "pipe-name", "data-format", "server_address", "training",
        "posetrl_pipe",
    ),
    Optimisation(
        "loops", ("custom_loop_distribution",), "kernhone-loops",
        "cld-use-onnx", "cld-use-pipe-inf", "cld-pipe-name", "cld-data-format",
        "cld-server-address", None, "loopdistppipe",
    ),
    Optimisation(
        "regalloc", ("mlra-inference", "mlra-training"), None,
        "rl-inference-engine", "mlra-use-pipe", "mlra-pipe-name", "mlra-data-format",
        "mlra-server-address", "mlra-training", None,
    ),
]  # fmt: skip
CONFIG = "ml-config-path"
WITH_VALUES = {CONFIG}.union(*((o.pipe_name, o.data_format, o.address) for o in OPTIMISATIONS))
SWITCHES = {name for o in OPTIMISATIONS for name in (*o.switches, o.onnx, o.pipe, o.training)}

Flags = dict[str, str]


def take_flags(words: list[str], behind: str | None) -> tuple[Flags, list[str]]:
    """Parts the fork's flags from the rest. In clang each comes `behind` -mllvm."""
    flags: Flags = {}
    rest, left = [], list(words)
    if behind:
        left = [part for word in left for part in re.split(f"(?<=^{behind})=", word)]
    while left:
        word = left.pop(0)
        spelt = word if not behind else left[0] if word == behind and left else ""
        name, equals, value = spelt.lstrip("-").partition("=")
        if not spelt.startswith("-") or name not in WITH_VALUES | SWITCHES:
            rest.append(word)
            continue
        del left[: bool(behind)]
        if name in WITH_VALUES and not equals:
            del left[: left[:1] == [behind]]
            if not left:
                raise UsageError(f"-{name} needs a value")
            value = left.pop(0)
        if name in SWITCHES and value.lower() in ("0", "false"):
            flags.pop(name, None)
        else:
            flags[name] = value
    return flags, rest


def runner(optimisation: Optimisation, flags: Flags) -> str | None:
    """A runner's string for Kernhone's bridge; None for the shipped model."""
    if optimisation.pipe in flags:
        if not (name := flags.get(optimisation.pipe_name) or optimisation.default_pipe):
            raise UsageError(f"-{optimisation.pipe} needs -{optimisation.pipe_name}")
        base = Path("/tmp", name)
        frames = flags.get(optimisation.data_format) or "json"
        if frames not in ("json", "bytes"):
            raise UsageError(f"-{optimisation.data_format} is json or bytes, not {frames}")
        return f"pipe:{str(base).replace(',', ',,')},format={frames}"
    if optimisation.onnx not in flags and (address := flags.get(optimisation.address)):
        return f"grpc:{address}" + (",role=server" if optimisation.training in flags else "")
    if optimisation.training in flags:
        raise UsageError(f"-{optimisation.training} needs -{optimisation.address}, or a pipe")
    if not (folder := flags.get(CONFIG)):
        return None
    if not Path(folder).is_dir():
        raise UsageError(f"-{CONFIG}: {folder} is not a folder. Leave it out for the shipped model")
    model = Path(folder, f"{optimisation.policy}.onnx")
    return f"onnx:{str(model).replace(',', ',,')}" if model.exists() else None


def chosen(flags: Flags) -> list[tuple[Optimisation, str | None]]:
    """Each that is asked for, with POLICY=RUNNER unless its model is the shipped one."""
    asked = [each for each in OPTIMISATIONS if flags.keys() & set(each.switches)]
    runners = [runner(each, flags) for each in asked]
    return [(each, r and f"{each.policy}={r}") for each, r in zip(asked, runners, strict=True)]


def for_clang(words: list[str], is_cxx: bool) -> list[str]:
    flags, rest = take_flags(words, "-mllvm")
    mode = ["--driver-mode=g++"] if is_cxx else []
    if not (asked := chosen(flags)):
        return [str(installation.clang()), *mode, *rest]
    policies = ",".join(each.policy for each, _ in asked)
    models = [f"-fkernhone-model={model}" for _, model in asked if model]
    return [str(installation.program()), "cc", *mode, f"-fkernhone={policies}", *models, *rest]


def for_opt(words: list[str]) -> list[str]:
    flags, rest = take_flags(words, None)
    line = [str(installation.llvm("opt"))]
    if not (asked := chosen(flags)):
        return line + rest
    line.append(f"-load-pass-plugin={installation.library('libkernhone-plugin.so')}")
    line.append(f"-kernhone-policies={','.join(each.policy for each, _ in asked)}")
    line += [f"-kernhone-model={model}" for _, model in asked if model]
    # opt takes one pipeline, so the user's own comes first in ours.
    passes = []
    while rest:
        word = rest.pop(0)
        if level := re.fullmatch("-(O[0-3sz])", word):
            passes.append(f"default<{level[1]}>")
        elif given := re.fullmatch("--?(?:passes|p)(?:=(.*))?", word):
            passes.append(given[1] or (rest.pop(0) if rest else ""))
        else:
            line.append(word)
    passes += [each.opt_pass for each, _ in asked if each.opt_pass]
    return [*line, f"-passes={','.join(passes)}"] if passes else line


def main(tool: str, *words: str) -> int:
    try:
        line = for_opt([*words]) if tool == "opt" else for_clang([*words], tool.endswith("++"))
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
        os.execv(line[0], line)
    except (KernhoneError, OSError) as fault:
        print(f"{tool}: {fault}", file=sys.stderr)
        return exit_status(fault)
