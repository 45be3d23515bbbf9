"""Trains the shipped model again, on sources that Debian 12 packages and on csmith's programs.

    python3 recipe.py WORK_FOLDER [OPTIONS OF kernhone train regalloc]

It needs libstdc++-12-dev-arm64-cross. It downloads the packages without installing them, compiles
some of their sources for both targets, and keeps each function that spills: one name in five in
WORK_FOLDER/held-out, and the rest in WORK_FOLDER/train. The model is WORK_FOLDER/regalloc.onnx, and
is then judged on the held-out functions. It is trained with the built-in vocabulary of machine
instructions, which is made again as WORK_FOLDER/machine.txt. To go on with an interrupted run, add
--resume.
"""

import random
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
TRAINING = ("--steps=240000", "--jobs=32", "--seed=1", "--checkpoint-steps=20000")
SOURCE_BYTES = range(6_000, 200_000)
LARGEST_BITCODE = 40_000  # a larger function takes the time of many small ones
MOST_OF_A_FILE = 60

X86, AARCH64 = "--target=x86_64-linux-gnu", "--target=aarch64-linux-gnu"
#: Little of this code spills with all of AArch64's registers, so one variant has fewer.
RESERVED = tuple(f"-ffixed-x{number}" for number in (11, 12, 13, 14, 15, 18, 20, 21))
#: A file gets the first two, or the last two.
VARIANTS = {
    "x86_64.O3": (X86, "-O3"),
    "aarch64.O3": (AARCH64, "-O3"),
    "x86_64.O2-v3": (X86, "-O2", "-march=x86-64-v3"),
    "aarch64.O2-fewer": (AARCH64, "-O2", *RESERVED),
}

Unit = tuple[Path, tuple[str, ...]]
Part = Callable[[Path], Iterator[Unit]]


def sources(top: Path, *patterns: str) -> list[Path]:
    found = sorted({path for pattern in patterns for path in top.glob(pattern)})
    return [path for path in found if path.stat().st_size in SOURCE_BYTES]


def stb(root: Path) -> Iterator[Unit]:
    """Codecs, rasterisers, containers and text."""
    names = ("image", "image_write", "image_resize", "truetype", "vorbis", "dxt", "ds", "sprintf")
    names += ("c_lexer", "hexwave", "include", "perlin", "rect_pack", "herringbone_wang_tile")
    for name in (*names, "voxel_render", "connected_components"):
        settings = (
            "STBVOX_CONFIG_MODE=1",
            "STBCC_GRID_COUNT_X_LOG2=8",
            "STBCC_GRID_COUNT_Y_LOG2=8",
        )
        settings += (f"STB_{name.upper()}_IMPLEMENTATION",)
        yield root / f"stb_{name}.h", ("-xc", *(f"-D{each}" for each in settings))


def newlib(root: Path) -> Iterator[Unit]:
    """A C library and its mathematics."""
    top = root / "newlib"
    folders = ("search", "stdio", "stdlib", "time", "posix", "xdr", "iconv/ces")
    flags = ("-std=gnu99", "-nostdlibinc", f"-I{top}/libc/include", f"-I{top}/libm/common")
    patterns = ("newlib/libm/math/[eks]*.c", *(f"newlib/libc/{each}/*.c" for each in folders))
    for source in sources(root, *patterns):
        yield source, flags


def library(most_files: int, patterns: str, includes: str = "", flags: str = "") -> Part:
    """A seeded sample of a source package's files. The strings are lists of words."""

    def units(top: Path) -> Iterator[Unit]:
        chosen = sources(top, *patterns.split())
        random.Random(1).shuffle(chosen)
        folders = sorted(path for each in includes.split() for path in top.glob(each))
        searched = [f"-I{path}" for path in (top, *folders) if path.name != "zlib"]
        for source in chosen[:most_files]:
            yield source, (*searched, *flags.split())

    return units


def csmith(root: Path) -> Iterator[Unit]:
    """Random programs, for the constructs that the rest lack."""
    for seed in range(1_000_000, 1_000_020):
        source = root / f"seed{seed}.c"
        words = ("--seed", str(seed), "--max-funcs", "6")
        subprocess.run(["csmith", *words, "-o", source.name], cwd=root, check=True)
        yield source, ("-I/usr/include/csmith",)


#: By the names of Debian's source packages.
PARTS: dict[str, Part] = {
    "libstb": stb,
    "newlib": newlib,
    "glpk": library(40, "src/[abdimns]*/*.c", "src src/*/"),
    "libwebp": library(20, "src/dec/*.c src/enc/*.c src/utils/*.c"),
    "opus": library(
        20, "celt/*.c silk/*.c src/*.c", "include celt silk silk/float", "-DOPUS_BUILD -DVAR_ARRAYS"
    ),
    "mbedtls": library(20, "library/*.c", "include"),
    "qhull": library(8, "src/libqhull_r/*.c", "src"),
    "lcms2": library(10, "src/*.c", "include"),
    "mujs": library(12, "js*.c regexp.c"),
    "libyaml": library(4, "src/*.c", "include"),
    "cadical": library(8, "src/*.cpp", flags="-DNBUILD -DNDEBUG"),
    "box2d": library(10, "src/*/*.cpp", "include src", "-DNDEBUG"),
    "generated": csmith,
}


def apt(folder: Path, *words: str, inside: Path) -> None:
    """With lists of its own, so that the machine's are left alone."""
    settings = (f"Etc::SourceList={folder}/debian.list", "Etc::SourceParts=-")
    settings += (f"State::Lists={folder}/lists", "Cache::pkgcache=", "Cache::srcpkgcache=")
    options = [f"-oDir::{setting}" for setting in settings]
    subprocess.run(["apt-get", "-qq", *options, *words], cwd=inside, check=True)


def list_sources(folder: Path) -> None:
    """Of the mirror that this machine takes its packages from."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Release: bookworm"]
    mirror = subprocess.check_output(query, text=True).split()[0]
    (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
    (folder / "debian.list").write_text(f"deb-src {mirror} bookworm main\n")
    apt(folder, "update", inside=folder)


def unpack(package: str, folder: Path) -> Path:
    top = folder / package
    top.mkdir(exist_ok=True)
    if package != "generated":
        apt(folder, "source", "--download-only", package, inside=top)
        archive = next(top.glob("*.orig.tar.?z"))
        subprocess.run(["tar", "-xf", archive, "--strip-components=1"], cwd=top, check=True)
    return top


def functions_of(source: Path, flags: tuple[str, ...], name: str) -> list[Module]:
    # A bare name keeps the work folder's path out of the bitcode.
    command = ["clang-22", "-w", "-c", "-emit-llvm", *flags, source.name, "-o", "-"]
    bitcode = subprocess.run(command, cwd=source.parent, capture_output=True).stdout
    functions = split_optimised(Module(name, bitcode)) if bitcode else []
    return [each for each in functions if len(each.ir) <= LARGEST_BITCODE][:MOST_OF_A_FILE]


def add_unit(work: Path, part: str, source: Path, flags: tuple[str, ...]) -> None:
    pair = zlib.crc32(source.name.encode()) % 2
    for variant, choice in list(VARIANTS.items())[2 * pair :][:2]:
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
    list_sources(work / "sources")
    for part, units in PARTS.items():
        for source, flags in units(unpack(part, work / "sources")):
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
