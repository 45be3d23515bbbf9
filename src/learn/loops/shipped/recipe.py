"""Trains the shipped model again, on generated loops and on Debian 12's libstb-dev.

    python3 recipe.py WORK_FOLDER [OPTIONS OF kernhone train loops]

It downloads the package without installing it, and compiles the loops to unoptimised bitcode in
WORK_FOLDER/train. The model is WORK_FOLDER/loops.onnx. To go on with an interrupted run, add
--resume. Seeds from 1,000,000 on are kept for judging a model, as bench/loops_estimate.py does.
"""

import itertools
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[4]
sys.path.insert(0, str(ROOT / "python"))

from kernhone.train import loops_generator as generator  # noqa: E402

TRAINING = ("--steps=80000", "--jobs=1", "--seed=1", "--checkpoint-steps=20000")
MODULES, LOOPS_IN_A_MODULE = 600, 16
X86 = "--target=x86_64-linux-gnu"
TARGETS = (
    (X86, "-march=znver4"),
    (X86, "-march=x86-64-v3"),
    (X86, "-march=znver4"),
    (X86, "-march=x86-64"),
    ("--target=aarch64-linux-gnu",),
)
UNOPTIMISED = ("clang-22", "-O3", "-w", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
STB = ("image", "image_resize", "image_write", "hexwave", "dxt", "truetype", "vorbis")


def compile_to(output: Path, source: str, *flags: str) -> None:
    command = [*UNOPTIMISED, *flags, "-xc", "-", "-o", str(output)]
    subprocess.run(command, input=source, text=True, check=True)


def build_corpus(work: Path) -> None:
    train = work / "train"
    train.mkdir(parents=True, exist_ok=True)
    for number, target in zip(range(MODULES), itertools.cycle(TARGETS)):
        seeds = range(number * LOOPS_IN_A_MODULE, (number + 1) * LOOPS_IN_A_MODULE)
        source = generator.library(generator.generate(seed) for seed in seeds)
        math = ("-ffast-math",) if number % 7 == 0 else ()
        compile_to(train / f"generated-{number:03}.bc", source, *target, *math)
    subprocess.run(["apt-get", "download", "libstb-dev"], cwd=work, check=True)
    subprocess.run(["dpkg", "-x", next(work.glob("libstb-dev_*.deb")), work / "stb"], check=True)
    for name in STB:
        source = f"#include <string.h>\n#define STB_{name.upper()}_IMPLEMENTATION\n"
        source += f"#include <stb_{name}.h>\n"
        flags = (*TARGETS[0], "-DSTBI_NO_SIMD", f"-I{work}/stb/usr/include/stb")
        compile_to(train / f"stb-{name}.bc", source, *flags)


def main(folder: str, *options: str) -> None:
    work = Path(folder).resolve()
    built = work / "corpus-built"
    if not built.exists():
        build_corpus(work)
        built.touch()
    training = ["loops", f"--output={work}/loops.onnx", *TRAINING, *options, str(work / "train")]
    subprocess.run([str(ROOT / "build/bin/kernhone"), "train", *training], check=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
