"""Trains the shipped model again, on sources that Debian 12 packages and on csmith's programs.

    python3 recipe.py WORK_FOLDER [OPTIONS OF kernhone train phases]

It downloads the packages without installing them, and compiles a seeded sample of their sources to
unoptimised bitcode: nine in ten into WORK_FOLDER/train, and the rest into WORK_FOLDER/held-out.
Sources that do not compile on their own are passed over, and so are the smallest and the largest,
which teach the least for the time that they take. The model is WORK_FOLDER/phases.onnx, and is then
judged on the held-out modules. To go on with an interrupted run, add --resume.
"""

import itertools
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

KERNHONE = Path(__file__).resolve().parents[4] / "build/bin/kernhone"
TRAINING = ("--steps=11000", "--jobs=4", "--seed=1")
SOURCE_BYTES = range(3_000, 70_000)
BITCODE_BYTES = range(6_000, 70_000)
X86, AARCH64 = "--target=x86_64-linux-gnu", "--target=aarch64-linux-gnu"
CORTEX_M4, CORTEX_M0 = "--target=thumbv7em-none-eabi", "--target=thumbv6m-none-eabi"
UNOPTIMISED = ("-Oz", "-w", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes")

Unit = tuple[Path, tuple[str, ...]]


def sample(top: Path, *patterns: str) -> list[Path]:
    found = sorted({path for pattern in patterns for path in top.glob(pattern)})
    random.Random(1).shuffle(found)
    return [path for path in found if path.stat().st_size in SOURCE_BYTES]


def extracted(root: Path, *members: str) -> Path:
    top = root / "source"
    if not top.exists():
        top.mkdir()
        archive = next(root.glob("usr/src/**/*.tar.*"))
        tar = ["tar", "-xf", str(archive), "-C", str(top), "--strip-components=1", "--wildcards"]
        subprocess.run([*tar, *members], check=True)
    return top


def newlib(root: Path) -> Iterator[Unit]:
    """A C library and its mathematics, for all the targets."""
    top = extracted(root, "*/newlib/libc", "*/newlib/libm") / "newlib"
    folders = ("search", "stdio", "stdlib", "string", "time", "posix", "xdr", "iconv/ces")
    sources = sample(top, "libm/math/[eks]*.c", *(f"libc/{folder}/*.c" for folder in folders))
    flags = ("-std=gnu99", "-nostdlibinc", f"-I{top}/libc/include", f"-I{top}/libm/common")
    for source, target in zip(sources, itertools.cycle((X86, CORTEX_M4, AARCH64, X86, CORTEX_M0))):
        yield source, (target, *flags)


def glibc(root: Path) -> Iterator[Unit]:
    """The programs and tests that build against the installed headers."""
    folders = ("argp", "iconv", "libio", "malloc", "misc", "nss", "posix", "resolv", "stdio-common")
    folders += ("stdlib", "sunrpc", "support", "time", "timezone", "benchtests", "crypt", "io")
    top = extracted(root, "--no-wildcards-match-slash", *(f"*/{folder}" for folder in folders))
    flags = ("-std=gnu89", "-D_GNU_SOURCE", f"-I{top}")
    for source, target in zip(sample(top, "*/*.c"), itertools.cycle((X86, X86, X86, AARCH64))):
        yield source, (target, *flags)


def bluez(root: Path) -> Iterator[Unit]:
    """Command-line tools, protocol parsers and containers."""
    top = extracted(root)
    sources = sample(top, "tools/**/*.c", "src/**/*.c", "monitor/*.c", "emulator/*.c", "ell/*.c")
    flags = ("-D_GNU_SOURCE", '-DVERSION="1"', f"-I{top}", f"-I{top}/lib")
    for source, target in zip(sources, itertools.cycle((X86, X86, X86, AARCH64))):
        yield source, (target, *flags)


def stb(root: Path) -> Iterator[Unit]:
    """Codecs, containers and text."""
    names = ("c_lexer", "ds", "dxt", "hexwave", "include", "perlin", "rect_pack", "sprintf")
    names += ("image_write", "image_resize", "leakcheck", "divide")
    for target, name in itertools.product((X86, AARCH64), names):
        flags = (target, "-xc", f"-DSTB_{name.upper()}_IMPLEMENTATION")
        yield root / f"usr/include/stb/stb_{name}.h", flags
    for codec in ("BMP", "GIF", "TGA", "PSD", "PNM", "HDR", "PIC", "PNG"):
        flags = (X86, "-xc", "-DSTB_IMAGE_IMPLEMENTATION", "-DSTBI_NO_STDIO")
        yield root / "usr/include/stb/stb_image.h", (*flags, f"-DSTBI_ONLY_{codec}")


def googletest(root: Path) -> Iterator[Unit]:
    """C++: classes, templates, exceptions and the standard library."""
    top = root / "usr/src/googletest"
    flags = tuple(f"-I{part}/{end}" for part in top.glob("google*") for end in ("", "include"))
    for source in sample(top, "googletest/samples/*.cc", "google*/src/*.cc"):
        yield source, (X86, *sorted(flags))


def csmith(root: Path) -> Iterator[Unit]:
    """Random programs, for the constructs that the rest lack."""
    for seed in itertools.count(1_000_000):
        source = root / f"seed{seed}.c"
        words = ("--seed", str(seed), "--max-funcs", "4", "--max-block-depth", "3", "--no-checksum")
        subprocess.run(["csmith", *words, "-o", source.name], cwd=root, check=True)
        yield source, (X86, "-I/usr/include/csmith")


@dataclass(frozen=True)
class Part:
    package: str | None
    units: Callable[[Path], Iterator[Unit]]
    most: int


PARTS = (
    Part("newlib-source", newlib, 150),
    Part("bluez-source", bluez, 110),
    Part("glibc-source", glibc, 90),
    Part("libstb-dev", stb, 32),
    Part("googletest", googletest, 12),
    Part(None, csmith, 10),
)


def unpack(part: Part, folder: Path) -> Path:
    root = folder / (part.package or "generated")
    if part.package and not root.exists():
        subprocess.run(["apt-get", "download", part.package], cwd=folder, check=True)
        subprocess.run(["dpkg", "-x", next(folder.glob(f"{part.package}_*.deb")), root], check=True)
    root.mkdir(exist_ok=True)
    return root


def build_corpus(work: Path) -> None:
    for name in ("sources", "train", "held-out"):
        (work / name).mkdir(parents=True, exist_ok=True)
    for part in PARTS:
        kept = 0
        for source, flags in part.units(unpack(part, work / "sources")):
            # A bare name keeps the work folder's path out of the bitcode.
            command = ["clang-22", *UNOPTIMISED, *flags, source.name, "-o", "-"]
            bitcode = subprocess.run(command, cwd=source.parent, capture_output=True).stdout
            if len(bitcode) not in BITCODE_BYTES:
                continue
            target = flags[0].removeprefix("--target=").split("-")[0]
            name = f"{part.units.__name__}-{kept:03}-{source.stem}.{target}.bc"
            (work / ("held-out" if kept % 10 == 9 else "train") / name).write_bytes(bitcode)
            kept += 1
            if kept == part.most:
                break
        print(f"{part.units.__name__}: {kept} modules", flush=True)


def main(folder: str, *options: str) -> None:
    work = Path(folder).resolve()
    model, built = work / "phases.onnx", work / "corpus-built"
    if not built.exists():
        build_corpus(work)
        built.touch()
    train = [str(KERNHONE), "train"]
    training = ["phases", f"--output={model}", *TRAINING, *options, str(work / "train")]
    subprocess.run([*train, *training], check=True)
    subprocess.run([*train, "evaluate", f"--model={model}", str(work / "held-out")], check=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
