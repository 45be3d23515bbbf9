"""Trains the shipped model again, on source packages of Debian 12.

    python3 recipe.py WORK_FOLDER [OPTIONS OF kernhone train regalloc]

It needs libc6-dev-arm64-cross and libstdc++-12-dev-arm64-cross. It downloads the packages, compiles
a seeded sample of their files at -O2 and -O3 in turn, and keeps each function that spills: those of
five files in six in WORK_FOLDER/train, and the rest in WORK_FOLDER/held-out. The model is
WORK_FOLDER/regalloc.onnx. It is trained with the built-in vocabulary of machine instructions, which
is made again as WORK_FOLDER/machine.txt. To go on with an interrupted run, add --resume.
"""

import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[4]
sys.path.insert(0, str(ROOT / "python"))

from kernhone.train.corpus import Module  # noqa: E402
from kernhone.train.regalloc_corpus import READY, split_optimised  # noqa: E402

KERNHONE = ROOT / "build/bin/kernhone"
TRAINING = ("--steps=100000", "--jobs=8", "--seed=1", "--checkpoint-steps=10000")
ARCHIVE = (
    "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
    "http://deb.debian.org/debian bookworm main\n"
)
SOURCE_BYTES = range(6_000, 150_000)
LARGEST_BITCODE = 40_000  # a larger function takes the time of many small ones


@dataclass(frozen=True)
class Part:
    package: str
    most_files: int
    sources: tuple[str, ...]
    includes: tuple[str, ...]
    flags: tuple[str, ...] = ()


GLPK = ("amd", "api", "bflib", "colamd", "draft", "intopt", "misc", "mpl", "npp", "simplex")
PARTS = (
    Part("glpk", 60, tuple(f"src/{folder}/*.c" for folder in GLPK), ("src", "src/*/")),
    Part("libwebp", 36, ("src/dec/*.c", "src/enc/*.c", "src/utils/*.c", "src/dsp/???.c"), ("",)),
    Part(
        "opus",
        40,
        ("celt/*.c", "silk/*.c", "silk/float/*.c", "src/*.c"),
        ("include", "celt", "silk", "silk/float"),
        ("-DOPUS_BUILD", "-DVAR_ARRAYS"),
    ),
    Part("mbedtls", 36, ("library/*.c",), ("include",)),
    Part("qhull", 12, ("src/libqhull_r/*.c",), ("src",)),
    Part("lcms2", 14, ("src/*.c",), ("include",)),
    Part("mujs", 14, ("js*.c", "regexp.c"), ()),
    Part("libyaml", 4, ("src/*.c",), ("include",)),
    Part("brotli", 8, ("c/dec/*.c", "c/enc/[bcehm][^a]*.c"), ("c/include",)),
    Part("cadical", 12, ("src/*.cpp",), (), ("-DNBUILD", "-DNDEBUG")),
    Part("box2d", 14, ("src/*/*.cpp",), ("include", "src"), ("-DNDEBUG",)),
)


def apt(folder: Path, *words: str, inside: Path) -> None:
    """With lists of its own, so that the machine's are left alone."""
    settings = (f"Etc::SourceList={folder}/debian.list", "Etc::SourceParts=-")
    settings += (f"State::Lists={folder}/lists", "Cache::pkgcache=", "Cache::srcpkgcache=")
    options = [f"-oDir::{setting}" for setting in settings]
    subprocess.run(["apt-get", *options, *words], cwd=inside, check=True)


def unpack(package: str, folder: Path) -> Path:
    if not (folder / "lists").exists():
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "debian.list").write_text(ARCHIVE)
        apt(folder, "update", inside=folder)
    top = folder / package
    if not top.exists():
        top.mkdir()
        apt(folder, "source", "--download-only", package, inside=top)
        archive = next(top.glob("*.orig.tar.?z"))
        subprocess.run(["tar", "-xf", archive, "--strip-components=1"], cwd=top, check=True)
    return top


def functions_of(source: Path, flags: list[str], name: str) -> list[Module]:
    # A bare name keeps the work folder's path out of the bitcode.
    command = ["clang-22", "-w", "-c", "-emit-llvm", *flags, source.name, "-o", "-"]
    bitcode = subprocess.run(command, cwd=source.parent, capture_output=True).stdout
    functions = split_optimised(Module(name, bitcode)) if bitcode else []
    return [function for function in functions if len(function.ir) <= LARGEST_BITCODE]


def add_part(part: Part, work: Path) -> None:
    top = unpack(part.package, work / "sources")
    found = sorted({path for pattern in part.sources for path in top.glob(pattern)})
    sources = [path for path in found if path.stat().st_size in SOURCE_BYTES]
    random.Random(1).shuffle(sources)
    folders = [path for each in part.includes for path in (top.glob(each) if each else [top])]
    includes = [f"-I{path}" for path in sorted(folders) if path.name != "zlib"]
    for number, source in enumerate(sources[: part.most_files]):
        folder = work / ("held-out" if number % 6 == 5 else "train")
        for target in ("x86_64", "aarch64"):
            flags = [f"--target={target}-linux-gnu", f"-O{2 + number // 2 % 2}", *part.flags]
            name = f"{target}.{part.package}.{source.stem}"
            functions = functions_of(source, [*flags, *includes], name)
            for function in functions:
                (folder / f"{function.name[:200]}{READY}").write_bytes(function.ir)
            if not functions:  # with twice the registers, nothing will spill either
                break
    print(f"{part.package}: {len(list(work.glob(f'*/*.{part.package}.*')))} functions", flush=True)


def build_corpus(work: Path) -> None:
    for name in ("sources", "train", "held-out"):
        (work / name).mkdir(parents=True, exist_ok=True)
    for part in PARTS:
        add_part(part, work)


def train_vocabulary(work: Path) -> None:
    """A third of the functions, and some of opus for the wider vectors of x86."""
    opus = work / "sources/opus"
    flags = f"-O3 -w -march=x86-64-v4 -DOPUS_BUILD -DVAR_ARRAYS -I{opus}/include"
    sources = [opus / f"celt/{name}.c" for name in ("bands", "celt_lpc", "mdct", "pitch", "vq")]
    options = ["--machine", "--dimension=16", f"--cflags={flags}", f"--output={work}/machine.txt"]
    functions = sorted((work / "train").iterdir())[::3]
    subprocess.run([KERNHONE, "train", "vocabulary", *options, *functions, *sources], check=True)


def main(folder: str, *options: str) -> None:
    work = Path(folder).resolve()
    if not (work / "corpus-built").exists():
        build_corpus(work)
        train_vocabulary(work)
        (work / "corpus-built").touch()
    command = [KERNHONE, "train", "regalloc", f"--output={work}/regalloc.onnx"]
    subprocess.run([*command, *TRAINING, *options, work / "train"], check=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
