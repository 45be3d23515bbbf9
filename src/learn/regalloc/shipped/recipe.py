"""Trains the shipped model again, on sources that Debian 12 packages and on csmith's programs.

    python3 recipe.py WORK_FOLDER [OPTIONS OF kernhone train regalloc]

It needs libc6-dev-arm64-cross. It downloads the packages without installing them, compiles their
larger sources for both targets, and keeps each function that spills: one name in five in
WORK_FOLDER/held-out, and the rest in WORK_FOLDER/train. The model is WORK_FOLDER/regalloc.onnx, and
is then judged on the held-out functions. It is trained with the built-in vocabulary of machine
instructions, which is made again as WORK_FOLDER/machine.txt. To go on with an interrupted run, add
--resume.
"""

import subprocess
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[4]
sys.path.insert(0, str(ROOT / "python"))

from kernhone.train.corpus import Module  # noqa: E402
from kernhone.train.regalloc_corpus import READY, split_optimised  # noqa: E402

KERNHONE = ROOT / "build/bin/kernhone"
TRAINING = ("--steps=100000", "--jobs=8", "--seed=1", "--checkpoint-steps=10000")
SOURCE_BYTES = range(6_000, 200_000)
LARGEST_BITCODE = 40_000  # a larger function takes the time of many small ones
MOST_OF_A_FILE = 60

X86, AARCH64 = "--target=x86_64-linux-gnu", "--target=aarch64-linux-gnu"
#: Little of this code spills with all of AArch64's registers, so one variant has fewer.
RESERVED = tuple(f"-ffixed-x{number}" for number in (11, 12, 13, 14, 15, 18, 20, 21))
VARIANTS = {
    "x86_64.O2": (X86, "-O2"),
    "aarch64.O3": (AARCH64, "-O3"),
    "aarch64.O2-fewer": (AARCH64, "-O2", *RESERVED),
    "x86_64.O3-v3": (X86, "-O3", "-march=x86-64-v3", "-fno-omit-frame-pointer"),
}

Unit = tuple[Path, tuple[str, ...]]


def sources(root: Path, *patterns: str) -> list[Path]:
    top = root / "source"
    if not top.exists():
        top.mkdir()
        archive = next(root.glob("usr/src/**/*.tar.*"))
        subprocess.run(["tar", "-xf", archive, "-C", top, "--strip-components=1"], check=True)
    found = sorted({path for pattern in patterns for path in top.glob(pattern)})
    return [path for path in found if path.stat().st_size in SOURCE_BYTES]


def stb(root: Path) -> Iterator[Unit]:
    """Codecs, rasterisers, containers and text."""
    names = ("image", "image_write", "image_resize", "truetype", "vorbis", "dxt", "ds", "sprintf")
    names += ("c_lexer", "hexwave", "include", "perlin", "rect_pack", "herringbone_wang_tile")
    for name in (*names, "voxel_render", "connected_components"):
        settings = ("STBVOX_CONFIG_MODE=1", "STBCC_GRID_COUNT_X_LOG2=8", "STBCC_GRID_COUNT_Y_LOG2=8")
        settings += (f"STB_{name.upper()}_IMPLEMENTATION",)
        yield root / f"usr/include/stb/stb_{name}.h", ("-xc", *(f"-D{each}" for each in settings))


def newlib(root: Path) -> Iterator[Unit]:
    """A C library and its mathematics."""
    top = root / "source/newlib"
    folders = ("search", "stdio", "stdlib", "time", "posix", "xdr", "iconv/ces")
    flags = ("-std=gnu99", "-nostdlibinc", f"-I{top}/libc/include", f"-I{top}/libm/common")
    patterns = ("newlib/libm/math/[eks]*.c", *(f"newlib/libc/{each}/*.c" for each in folders))
    for source in sources(root, *patterns):
        yield source, flags


def glibc(root: Path) -> Iterator[Unit]:
    """What builds against the installed headers, once the library's private marks are blank."""
    folders = ("argp", "benchtests", "crypt", "iconv", "intl", "locale/programs", "malloc", "misc")
    folders += ("posix", "resolv", "stdlib", "string", "sunrpc", "support", "time", "timezone")
    marks = ("attribute_hidden", "weak_alias(...)", "strong_alias(...)", "libc_hidden_def(...)")
    marks += ("libc_hidden_weak(...)", "libc_hidden_nolink_sunrpc(...)", "libresolv_hidden_def(...)")
    flags = ("-std=gnu89", "-D_GNU_SOURCE", f"-I{root}/source", *(f"-D{mark}=" for mark in marks))
    for source in sources(root, *(f"{folder}/*.c" for folder in folders)):
        yield source, (*flags, "-Wno-int-conversion", "-ferror-limit=1")


def csmith(root: Path) -> Iterator[Unit]:
    """Random programs, for the constructs that the rest lack."""
    for seed in range(1_000_000, 1_000_020):
        source = root / f"seed{seed}.c"
        words = ("--seed", str(seed), "--max-funcs", "6", "--no-checksum")
        subprocess.run(["csmith", *words, "-o", source.name], cwd=root, check=True)
        yield source, ("-I/usr/include/csmith", "-Dstatic=")


PARTS: dict[Callable[[Path], Iterator[Unit]], str | None] = {
    stb: "libstb-dev",
    newlib: "newlib-source",
    glibc: "glibc-source",
    csmith: None,
}


def unpack(package: str | None, folder: Path) -> Path:
    root = folder / (package or "generated")
    if package and not root.exists():
        subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
        subprocess.run(["dpkg", "-x", next(folder.glob(f"{package}_*.deb")), root], check=True)
    root.mkdir(exist_ok=True)
    return root


def functions_of(source: Path, flags: tuple[str, ...], name: str) -> list[Module]:
    # A bare name keeps the work folder's path out of the bitcode.
    command = ["clang-22", "-w", "-c", "-emit-llvm", *flags, source.name, "-o", "-"]
    bitcode = subprocess.run(command, cwd=source.parent, capture_output=True).stdout
    functions = split_optimised(Module(name, bitcode)) if bitcode else []
    return [each for each in functions if len(each.ir) <= LARGEST_BITCODE][:MOST_OF_A_FILE]


def add_unit(work: Path, part: str, source: Path, flags: tuple[str, ...]) -> None:
    for variant, choice in VARIANTS.items():
        functions = functions_of(source, (*choice, *flags), f"{variant}.{part}.{source.stem}")
        for function in functions:
            # All the variants of a function go to the same side.
            is_held_out = zlib.crc32(function.name.removeprefix(variant).encode()) % 5 == 0
            folder = work / ("held-out" if is_held_out else "train")
            (folder / f"{function.name}{READY}").write_bytes(function.ir)
        if not functions and X86 in choice:  # with more registers, nothing will spill either
            return


def build_corpus(work: Path) -> None:
    for name in ("sources", "train", "held-out"):
        (work / name).mkdir(parents=True, exist_ok=True)
    for units, package in PARTS.items():
        part = units.__name__
        for source, flags in units(unpack(package, work / "sources")):
            add_unit(work, part, source, flags)
        print(f"{part}: {len(list(work.glob(f'*/*.{part}.*{READY}')))} functions", flush=True)


def train_vocabulary(work: Path) -> None:
    options = ["--machine", "--dimension=16", f"--output={work}/machine.txt"]
    functions = sorted((work / "train").iterdir())[::3]
    subprocess.run([KERNHONE, "train", "vocabulary", *options, *functions], check=True)


def main(folder: str, *options: str) -> None:
    work = Path(folder).resolve()
    model, built = work / "regalloc.onnx", work / "corpus-built"
    if not built.exists():
        build_corpus(work)
        train_vocabulary(work)
        built.touch()
    training = ["regalloc", f"--output={model}", *TRAINING, *options, str(work / "train")]
    judging = ["evaluate", "--policy=regalloc", f"--model={model}", str(work / "held-out")]
    for words in (training, judging):
        subprocess.run([KERNHONE, "train", *words], check=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
