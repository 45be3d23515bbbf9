"""How the cost of `kernhone embed` grows with a function, for shapes that are each hard in a way.

Each shape is timed at two sizes, ten times apart, through the C API, so that neither parsing nor
starting a process hides the growth. Linear is a ratio near 10; quadratic, near 100.
"""

import argparse
import ctypes
import math
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path

Shape = Callable[[int], Iterator[str]]


def chain(size: int) -> Iterator[str]:
    """One block that loads, adds and stores one variable again and again."""
    yield "%x = alloca i32"
    for at in range(size):
        yield f"%a{at} = load i32, ptr %x\n%b{at} = add i32 %a{at}, 1\nstore i32 %b{at}, ptr %x"


def cycle(size: int) -> Iterator[str]:
    """A loop whose values form one cycle."""
    yield f"br label %loop\nloop:\n%v0 = phi i32 [0, %entry], [%v{size - 1}, %loop]"
    for at in range(1, size):
        yield f"%v{at} = add i32 %v{at - 1}, 1"
    yield "br i1 %c, label %loop, label %end\nend:"


def tangle(size: int) -> Iterator[str]:
    """One cycle in which each value also uses a random earlier one, and phis random later ones."""
    draw, phis = random.Random(1), size // 10
    yield "br label %loop\nloop:"
    for at in range(phis):
        source = draw.randrange(phis, size) if at else size - 1
        yield f"%v{at} = phi i32 [0, %entry], [%v{source}, %loop]"
    for at in range(phis, size):
        yield f"%v{at} = add i32 %v{at - 1}, %v{draw.randrange(at)}"
    yield "br i1 %c, label %loop, label %end\nend:"


def branches(size: int) -> Iterator[str]:
    """A loop of `if (c) x++`, where every store reaches every load."""
    yield "%x = alloca i32\nbr label %b0"
    for at in range(size):
        yield f"b{at}:\nbr i1 %c, label %t{at}, label %b{at + 1}\nt{at}:"
        yield f"%a{at} = load i32, ptr %x\n%s{at} = add i32 %a{at}, 1\nstore i32 %s{at}, ptr %x"
        yield f"br label %b{at + 1}"
    yield f"b{size}:\nbr i1 %c, label %b0, label %end\nend:"


def exits(size: int) -> Iterator[str]:
    """Many variables, each set before a jump to a common exit that reads them all."""
    yield from (f"%x{at} = alloca i32" for at in range(size))
    for at in range(size):
        yield f"store i32 1, ptr %x{at}\nbr i1 %c, label %end, label %b{at}\nb{at}:"
    yield "br label %end\nend:"
    yield from (f"%a{at} = load i32, ptr %x{at}" for at in range(size))


def interpreter(size: int) -> Iterator[str]:
    """A loop round a switch, each of whose cases changes one variable."""
    cases = " ".join(f"i32 {at}, label %b{at}" for at in range(size))
    yield "%x = alloca i32\nbr label %loop\nloop:\n%code = load i32, ptr %x"
    yield f"switch i32 %code, label %end [{cases}]"
    for at in range(size):
        yield f"b{at}:\n%a{at} = load i32, ptr %x\nstore i32 %a{at}, ptr %x\nbr label %loop"
    yield "end:"


SHAPES: tuple[Shape, ...] = (chain, cycle, tangle, branches, exits, interpreter)


class Options(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("function", ctypes.c_char_p),
        ("weights", ctypes.c_void_p),
        ("mode", ctypes.c_int),
        ("dialect", ctypes.c_int),
        ("level", ctypes.c_int),
    )


class Library:
    def __init__(self, path: Path) -> None:
        self.calls = ctypes.CDLL(str(path))
        self.vocabulary = self.call("kernhone_vocabulary__open", None, None)

    def call(self, name: str, *arguments: object) -> ctypes.c_void_p:
        function = self.calls[name]
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def parse(self, lines: Iterator[str]) -> ctypes.c_void_p:
        text = "\n".join(("define void @f(i1 %c) {\nentry:", *lines, "ret void\n}")).encode()
        size, module = ctypes.c_size_t(len(text)), ctypes.c_void_p()
        buffer = self.call("LLVMCreateMemoryBufferWithMemoryRange", text, size, b"shape", 1)
        context = self.call("LLVMContextCreate")
        self.call("LLVMParseIRInContext2", context, buffer, ctypes.byref(module), None)
        return module

    def seconds(self, module: ctypes.c_void_p, dialect: int, level: int) -> float:
        options = Options(size=ctypes.sizeof(Options), dialect=dialect, level=level)
        self.call("malloc_trim", 0)  # so that both sizes pay for their pages
        start = time.process_time()
        vectors = self.call(
            "kernhone_embed__module", self.vocabulary, module, ctypes.byref(options), None
        )
        seconds = time.process_time() - start
        self.call("kernhone_vectors__free", vectors)
        return seconds if vectors else math.nan


def main() -> None:
    parser = argparse.ArgumentParser(description="Shows how the cost of embedding grows.")
    parser.add_argument("--size", type=int, default=1000, help="the smaller of the two")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--prefix", type=Path, default=Path(__file__).parent.parent / "build")
    options = parser.parse_args()
    library = Library(options.prefix / "lib/kernhone/libkernhone-embed.so")

    columns = {"program": (0, 0), "each instruction": (0, 3), "ir2vec dialect": (1, 0)}
    print(f"ms at {10 * options.size}, and times the cost at {options.size}")
    print(" " * 12 + "".join(f"{title:>20}" for title in columns))
    for shape in SHAPES:
        modules = [library.parse(shape(size)) for size in (options.size, 10 * options.size)]
        print(f"{shape.__name__:12}", end="")
        for dialect, level in columns.values():
            small, large = (
                min(library.seconds(module, dialect, level) for _ in range(options.runs))
                for module in modules
            )
            cell = "refused" if math.isnan(large) else f"{1000 * large:.1f} {large / small:6.1f}x"
            print(f"{cell:>20}", end="", flush=True)
        print()
    small_function = library.parse(branches(20))
    for title, (dialect, level) in columns.items():
        seconds = min(library.seconds(small_function, dialect, level) for _ in range(50))
        print(f"a loop of 100 instructions, {title}: {1e6 * seconds:.0f} microseconds")


if __name__ == "__main__":
    main()
