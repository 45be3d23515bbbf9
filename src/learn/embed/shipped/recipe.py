"""Makes the shipped vocabulary again, from sources that Debian 12 packages.

    python3 recipe.py WORK_FOLDER [--output FILE]

It downloads the packages without installing them, compiles their sources to bitcode at each
optimisation level in turn, and runs `kernhone train vocabulary`. What is already in the work folder
is kept, so an interrupted run goes on from where it stopped.
"""

import argparse
import itertools
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
LEVELS = ("-O0", "-O2", "-Oz", "-O1", "-O3", "-Os")
# 300 values in all. A small margin spreads the entities over more directions.
SETTINGS = ("--dimension=156", "--own-axes", "--margin=0.02")


@dataclass(frozen=True)
class Unit:
    """One run of clang."""

    source: Path
    flags: tuple[str, ...]


def stb(root: Path) -> Iterator[Unit]:
    """C: codecs, containers and text, for a chip with vectors."""
    names = (
        *("c_lexer", "divide", "ds", "dxt", "hexwave", "image", "image_resize", "image_write"),
        *("include", "perlin", "rect_pack", "sprintf", "truetype", "vorbis"),
    )
    for name in names:
        flags = ("-xc", "-march=x86-64-v3", f"-DSTB_{name.upper()}_IMPLEMENTATION")
        yield from [Unit(root / f"usr/include/stb/stb_{name}.h", flags)] * 2


def newlib(root: Path) -> Iterator[Unit]:
    """C: a C library and its mathematics, for 64-bit and 32-bit Arm."""
    if not any(root.glob("newlib-*")):
        archive = next(root.glob("usr/src/newlib/*.tar.xz"))
        subprocess.run(["tar", "-xf", archive, "-C", root], check=True)
    top = next(root.glob("newlib-*/newlib"))
    folders = ("libc/search", "libc/stdio", "libc/stdlib", "libc/string", "libc/time", "libm/math")
    sources = [source for folder in folders for source in sorted((top / folder).glob("*.c"))]
    for index, source in enumerate(sources[::2]):
        target = "thumbv7em-none-eabi" if index % 5 == 0 else "aarch64-none-elf"
        includes = (f"-I{top}/libc/include", f"-I{top}/libm/common")
        yield Unit(source, (f"--target={target}", "-std=gnu99", "-fno-math-errno", *includes))


def googletest(root: Path) -> Iterator[Unit]:
    """C++: classes, templates, exceptions and the standard library."""
    top = root / "usr/src/googletest"
    includes = tuple(
        f"-I{path}" for part in sorted(top.glob("google*")) for path in (part, part / "include")
    )
    for source in sorted(top.glob("google*/src/*.cc")):
        if not source.stem.endswith(("-all", "_main")):
            yield Unit(source, ("-std=c++17", *includes))


def concurrent_queue(root: Path) -> Iterator[Unit]:
    """C++: atomics and fences."""
    for source in sorted(root.glob("usr/share/doc/*/examples/*.cpp")):
        yield Unit(source, (f"-I{root}/usr/include", f"-I{root}/usr/include/concurrentqueue"))


def darktable(root: Path) -> Iterator[Unit]:
    """OpenCL: image kernels, with address spaces and vectors, for both vendors' GPUs."""
    targets = (
        "amdgcn-amd-amdhsa",
        "nvptx64-nvidia-nvcl",
        "amdgcn-amd-amdhsa",
        "nvptx64-nvidia-nvcl",
        "spir64",
    )
    sources = sorted(root.glob("usr/share/darktable/kernels/*.cl"))
    for source, target in zip(sources, itertools.cycle(targets)):
        yield Unit(source, (f"--target={target}", "-nogpulib", "-cl-std=CL1.2"))


def device_libraries(root: Path) -> Iterator[Unit]:
    """AMD's device libraries, which Debian builds to bitcode: atomics in every address space."""
    for name in ("ockl", "ocml", "opencl"):
        source = next(root.glob(f"usr/lib/*/amdgcn/bitcode/{name}.bc"))
        yield Unit(
            source, ("--target=amdgcn-amd-amdhsa", "-nogpulib", "-Xclang", "-disable-llvm-passes")
        )


PACKAGES: dict[str, Callable[[Path], Iterator[Unit]]] = {
    "libstb-dev": stb,
    "newlib-source": newlib,
    "googletest": googletest,
    "libconcurrentqueue-dev": concurrent_queue,
    "darktable": darktable,
    "rocm-device-libs": device_libraries,
}


def unpack(package: str, folder: Path) -> Path:
    root = folder / package
    if not root.exists():
        subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
        subprocess.run(["dpkg", "-x", next(folder.glob(f"{package}_*.deb")), root], check=True)
    return root


def compile_unit(clang: str, unit: Unit, level: str, output: Path) -> bool:
    """False for a source that needs its project's configuration, which the corpus does without."""
    command = [clang, "-w", "-c", "-emit-llvm", level, *unit.flags, str(unit.source)]
    return (
        output.exists()
        or subprocess.run([*command, "-o", str(output)], capture_output=True).returncode == 0
    )


def build_corpus(work: Path, clang: str, jobs: int) -> list[Path]:
    for folder in ("packages", "bitcode"):
        (work / folder).mkdir(parents=True, exist_ok=True)
    corpus = []
    with ThreadPoolExecutor(jobs) as pool:
        for package, list_units in PACKAGES.items():
            runs = {}
            for index, unit in enumerate(list_units(unpack(package, work / "packages"))):
                output = work / "bitcode" / f"{package}-{index}-{unit.source.stem}.bc"
                level = LEVELS[index % len(LEVELS)]
                runs[output] = pool.submit(compile_unit, clang, unit, level, output)
            built = [output for output, run in runs.items() if run.result()]
            print(f"{package}: {len(built)} of {len(runs)} sources", flush=True)
            if 2 * len(built) < len(runs):
                raise SystemExit(f"most of {package} does not compile with {clang}")
            corpus += built
    return corpus


def main() -> None:
    parser = argparse.ArgumentParser(description="Makes the shipped vocabulary again.")
    parser.add_argument("work", type=Path, help="a folder for the packages and the bitcode")
    parser.add_argument("--output", type=Path, default=HERE / "vocabulary.txt")
    parser.add_argument("--kernhone", type=Path, default=HERE.parents[3] / "build/bin/kernhone")
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    corpus = build_corpus(options.work.resolve(), options.clang, options.jobs)
    train = ["train", "vocabulary", f"--jobs={options.jobs}", f"--output={options.output}"]
    subprocess.run([options.kernhone, *train, *SETTINGS, *corpus], check=True)


if __name__ == "__main__":
    main()
