"""Random loops in C, with every kind of dependence: to train on, to time, and to check against.

    python -m kernhone.train.loops_generator FIRST_SEED COUNT > loops.c

A seed always gives the same loop. None has undefined behaviour, so without -ffast-math the program
prints the same checksums however it is optimised for one target.
"""

import random
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

#: The arrays' names begin with the key. Integers are unsigned, so that they may wrap.
TYPES = {"f": "float", "d": "double", "u": "unsigned", "l": "unsigned long", "c": "unsigned char"}
ARRAYS = 8  # of each type
PAD = 256  # elements before a[0], and more than that after the last one used


@dataclass(frozen=True)
class Loop:
    """`double run_SEED(int n, int k, int overlap)` runs it for n <= MOST, with -8 <= k <= 80."""

    seed: int
    text: str
    kinds: frozenset[str]
    types: str  # of the arrays that it may write


class _Writer:
    def __init__(self, seed: int, exotic: float) -> None:
        self.random = draw = random.Random(seed)
        self.seed, self.exotic = seed, exotic
        self.key = draw.choice("ffffdddduulc")
        self.type, self.is_float = TYPES[self.key], self.key in "fd"
        self.storage = draw.choice(("global", "global", "restrict", "aliasing"))
        self.arrays = [f"a{number}" for number in range(draw.randint(3, ARRAYS))]
        self.shifted = draw.choice((0.1, 0.25, 0.5))
        self.kinds, self.types = {self.storage}, {self.key}
        self.scalars: list[str] = []  # live before and after the loop
        self.readable: list[str] = []
        self.last: list[str] = []  # statements for the end of the body
        self.helpers = ""

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def constant(self) -> str:
        if self.is_float:
            return self.random.choice(("0.25f", "0.5f", "-0.375f", "0.75f", "1.125f"))
        return self.random.choice(("3u", "5u", "77u", "0x9e3779b1u"))

    def index(self) -> str:
        if self.chance(self.exotic / 3):
            kind, text = self.random.choice(
                (
                    ("strided", f"2 * i + {self.random.randint(0, 3)}"),
                    ("strided", "3 * i"),
                    ("crossing", "n - i"),
                    ("invariant address", self.random.choice(("0", "n / 2", "k"))),
                    ("symbolic distance", "i + k"),
                    ("symbolic stride", "i * (k & 3)"),
                    ("indirect", "places[i]"),
                    ("long distance", f"i + {self.random.choice((-65, -64, -63, 31, 63, 64))}"),
                )
            )
            self.kinds.add(kind)
            return text
        if not self.chance(self.shifted):
            return "i"
        return f"i + {self.random.choice((-1, -1, -1, 1, 1, 1, -2, 2, -3, 3, -4, 4, -8, 5))}"

    def element(self) -> str:
        return f"{self.random.choice(self.arrays)}[{self.index()}]"

    def leaf(self) -> str:
        if self.readable and self.chance(0.25):
            return self.random.choice(self.readable)
        if self.chance(0.04):
            self.kinds.add("induction")
            return f"({self.type})i"
        return self.element()

    def expression(self, leaves: int | None = None) -> str:
        leaves = leaves or self.random.choice((1, 2, 2, 3, 3, 3, 4, 5))
        if leaves == 1:
            return f"{self.leaf()} * {self.constant()}" if self.chance(0.25) else self.leaf()
        split = self.random.randint(1, leaves - 1)
        left, right = self.expression(split), self.expression(leaves - split)
        if self.is_float and self.chance(0.04):
            return f"({left} / ({right} + 9))"
        if not self.is_float and self.chance(0.05):
            return f"({left} ^ (1u * {right}) >> 3)"
        operator = self.random.choice("++-**")
        return (
            f"({left} {operator} {right})" if self.is_float else f"(1u * {left} {operator} {right})"
        )

    def scalar(self) -> str:
        self.scalars.append(f"s{len(self.scalars)}")
        return self.scalars[-1]

    def condition(self) -> str:
        if self.chance(0.15):
            return self.random.choice(("k > 2", "i > k", "i % 3 == 0"))
        return f"{self.leaf()} > {self.leaf() if self.chance(0.5) else self.constant()}"

    def assignment(self) -> str:
        return f"{self.element()} {self.random.choice(('=', '=', '+='))} {self.expression()};"

    def pair(self) -> str:
        """Two statements with a dependence of a chosen kind and direction between them."""
        array, distance = self.random.choice(self.arrays), self.random.choice((1, 1, 1, 2, 3, 6))
        kind = self.random.choice(("flow", "anti", "output"))
        first = f"{array}[i] = {self.expression()};"
        other = f"{array}[i {'+' if kind == 'anti' else '-'} {distance}]"
        second = f"{self.element()} = {other} + {self.expression(2)};"
        if kind == "output":
            second = f"{other} = {self.expression()};"
        direction = self.random.choice(("forward", "backward"))
        self.kinds.add(f"{direction} {kind}")
        is_in_order = (direction == "forward") != (kind == "anti")
        return f"{first} {second}" if is_in_order else f"{second} {first}"

    def recurrence(self) -> str:
        array, distance = self.random.choice(self.arrays), self.random.choice((1, 1, 1, 2, 3, 4, 8))
        factor = f" * {self.constant()}" if self.chance(0.4) else ""
        return f"{array}[i] = {array}[i - {distance}]{factor} + {self.expression()};"

    def reduction(self) -> str:
        name, value = self.scalar(), self.expression()
        form = self.random.choice(("sum", "sum", "largest", "running"))
        if form == "largest":
            return f"{{ {self.type} x = {value}; if (x > {name}) {name} = x; }}"
        if form == "running":
            self.readable.append(name)
        return f"{name} += {value};"

    def temporary(self) -> str:
        name = self.scalar()
        text = f"{name} = {self.expression()};"
        self.readable += [name] * 2
        return text

    def wrap_around(self) -> str:
        """A scalar that is read before it is written."""
        name = self.scalar()
        self.last.append(f"{name} = {self.expression()};")
        self.readable.append(name)
        return f"{self.element()} = {name} + {self.expression()};"

    def conditional(self) -> str:
        simple = (self.assignment, self.assignment, self.reduction, self.temporary)
        inner = self.conditional if self.chance(0.15) else self.random.choice(simple)
        text = f"if ({self.condition()}) {{ {inner()} }}"
        return text + (f" else {{ {self.assignment()} }}" if self.chance(0.35) else "")

    def division(self) -> str:
        """It traps if it is moved out from under its test."""
        self.types.add("u")
        return f"if (u7[i] % 4) u6[i] = 1000 / (u7[i] % 4); else {self.assignment()}"

    def null_pointer(self) -> str:
        return f"if (maybe) {self.element()} += maybe[i] + maybe[0];"

    def packing(self) -> str:
        """The index moves only in some iterations."""
        return f"if ({self.condition()}) {self.random.choice(self.arrays)}[j++] = {self.leaf()};"

    def other_type(self) -> str:
        key = self.random.choice("fd" if self.is_float else "fdulc")
        self.types.add(key)
        return f"{key}{self.random.randrange(ARRAYS)}[{self.index()}] = {self.expression()};"

    def bytes_of_words(self) -> str:
        self.types.add("u")
        step, offset = self.random.choice((1, 4, 4)), self.random.randint(-9, 9)
        return f"((unsigned char *)u5)[{step} * i + {offset}] ^= u5[i + 1]; u5[i] += 3;"

    def call(self) -> str:
        name = f"mix_{self.seed}_{len(self.helpers)}"
        self.helpers += (
            f"__attribute__((noinline, const)) {self.type} {name}({self.type} x) "
            f"{{ return x * {self.constant()} + 1; }}\n"
        )
        return f"{self.element()} = {name}({self.expression()});"

    def inlined_restrict(self) -> str:
        """Its pointers differ in each iteration, but may meet across iterations."""
        name = f"step_{self.seed}_{len(self.helpers)}"
        self.helpers += (
            f"static inline void {name}({self.type} *restrict x, {self.type} *restrict y) "
            "{ *x += *y; *y -= 1; }\n"
        )
        return "{}(&{}[i], &{}[i]);".format(name, *self.random.sample(self.arrays, 2))

    def early_exit(self) -> str:
        return f"if (i > 150 && {self.condition()}) break;"

    def statement(self) -> str:
        usual: list[Callable[[], str]] = [self.assignment] * 6 + [self.pair] * 3
        usual += [self.recurrence] * 2 + [self.reduction, self.temporary, self.wrap_around]
        usual += [self.conditional]
        rare = [self.division, self.null_pointer, self.packing, self.bytes_of_words, self.call]
        rare += [self.other_type, self.inlined_restrict, self.conditional] * 2 + [self.early_exit]
        make = self.random.choice(rare if self.chance(self.exotic) else usual)
        self.kinds.add(make.__name__.replace("_", " "))
        return make()

    def head(self) -> str:
        counter = self.random.choice(("int", "int", "long"))
        kind, text = self.random.choices(
            (
                ("rising", f"for ({counter} i = 0; i < n; i++)"),
                ("constant bounds", f"for ({counter} i = 1; i < MOST; i++)"),
                ("falling", f"for ({counter} i = n - 1; i >= 0; i--)"),
                ("step of two", f"for ({counter} i = 0; i < n; i += 2)"),
                ("nested", f"for (int r = 0; r < 2; r++) for ({counter} i = r; i < n; i++)"),
                ("short", f"for ({counter} i = 0; i < {self.random.choice((48, 64, 100))}; i++)"),
            ),
            (10, 4, 2, 8 * self.exotic, 1, 4 * self.exotic),
        )[0]
        self.kinds.add(kind)
        return text

    def signature(self) -> tuple[str, str, str]:
        """The arrays as parameters, as arguments, and as local variables."""
        own = [f"{self.key}{number}" for number in range(len(self.arrays))]
        if self.storage == "global":
            names = ", ".join(f"*{a} = {b}" for a, b in zip(self.arrays, own, strict=True))
            return "", "", f"    {self.type} {names};\n"
        # A statement that names an array of its own may reach a parameter's.
        is_safe = not self.kinds & {"other type", "division", "bytes of words"}
        qualifier = "restrict " if self.storage == "restrict" and is_safe else ""
        if self.storage == "aliasing":
            gaps = self.random.sample(
                (-70, -64, -63, -9, -2, -1, 1, 2, 3, 16, 63, 64, 65), len(own)
            )
            own[1:] = [
                f"overlap & {self.random.choice((1, 2, 4))} ? {own[0]} + {gap} : {name}"
                for gap, name in zip(gaps[1:], own[1:], strict=True)
            ]
        parameters = "".join(f", {self.type} *{qualifier}{name}" for name in self.arrays)
        return parameters, "".join(f", {each}" for each in own), ""

    def write(self) -> Loop:
        head = self.head()
        count = self.random.choice((1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 9))
        body = [self.statement() for _ in range(count)] + self.last
        parameters, arguments, variables = self.signature()
        variables += "".join(f"    {self.type} {name} = k;\n" for name in self.scalars)
        result = " + ".join(f"{at + 2}.0 * {name}" for at, name in enumerate(self.scalars)) or "0"
        lines = "".join(f"        {statement}\n" for statement in body)
        text = (
            f"{self.helpers}__attribute__((noinline)) double loop_{self.seed}"
            f"(int n, int k, const {self.type} *maybe{parameters}) {{\n"
            f"{variables}    int j = 0;\n    {head} {{\n{lines}    }}\n"
            f"    return j + {result};\n}}\n"
            f"double run_{self.seed}(int n, int k, int overlap) {{\n"
            f"    return loop_{self.seed}(n, k, k & 1 ? 0 : {self.key}8{arguments});\n}}\n"
        )
        return Loop(self.seed, text, frozenset(self.kinds), "".join(sorted(self.types)))


def generate(seed: int, exotic: float = 0.1) -> Loop:
    """`exotic` is about the share of statements that are of the rarer kinds."""
    return _Writer(seed, exotic).write()


def declarations(storage: str = "") -> str:
    """The arrays. The last of each type is only read. MOST may be defined beforehand."""
    lines = [
        "#ifndef MOST\n#define MOST 4000\n#endif",
        # An odd number of cache lines each, so that they do not all compete for the same sets.
        f"#define LENGTH ((3 * MOST + {2 * PAD} + 127) / 128 * 128 + 64)",
        f"{storage} int places[LENGTH];",
    ]
    for key, name in TYPES.items():
        for number in range(ARRAYS + 1):
            lines.append(f"{storage} _Alignas(64) {name} {key}{number}_all[LENGTH];")
            lines.append(f"#define {key}{number} ({key}{number}_all + {PAD})")
    return "\n".join(lines) + "\n"


def filler() -> str:
    """`void fill(const char *types)` and `unsigned long checksum(const char *types)`."""
    fills, sums = "", ""
    for key in TYPES:
        value = "next() % 2048 / 1024.0 - 0.5" if key in "fd" else "next() >> next() % 30"
        # Which NaN an operation gives is up to the compiler.
        word = "bits_of({})" if key in "fd" else "{}"
        for number in range(ARRAYS + 1):
            each = f"    if (__builtin_strchr(types, '{key}')) for (int i = 0; i < LENGTH; i++)"
            fills += f"{each} {key}{number}_all[i] = {value};\n"
            sums += f"{each} sum = mix(sum, {word.format(f'{key}{number}_all[i]')});\n"
    return f"""
static unsigned long state;
static unsigned next(void) {{ return (state = state * 6364136223846793005 + 1) >> 33; }}
static unsigned long mix(unsigned long sum, unsigned long word) {{
    return (sum ^ sum >> 29 ^ word) * 0x9e3779b97f4a7c15;
}}
unsigned long bits_of(double value) {{
    unsigned long word = 1;
    if (value == value) __builtin_memcpy(&word, &value, sizeof word);
    return word;
}}
void fill(const char *types) {{
    state = 1;
    for (int i = 0; i < LENGTH; i++) places[i] = next() % 4 ? i : next() % (i + 1);
{fills}}}
unsigned long checksum(const char *types) {{
    unsigned long sum = 0;
{sums}    return sum;
}}
"""


def library(loops: Iterable[Loop]) -> str:
    """The loops alone. They link with `driver`."""
    return declarations("extern") + "".join(loop.text for loop in loops)


def driver(loops: Sequence[Loop]) -> str:
    """Prints a line for each loop, over lengths around the ends of strips, and overlaps."""
    heads = "".join(f"double run_{loop.seed}(int, int, int);\n" for loop in loops)
    calls = "".join(f'    check({loop.seed}, run_{loop.seed}, "{loop.types}");\n' for loop in loops)
    return f"""{declarations()}{filler()}{heads}
int printf(const char *, ...);
static void check(long seed, double (*run)(int, int, int), const char *types) {{
    static const int cases[][3] = {{
        {{0, 0, 0}}, {{1, 1, 1}}, {{63, 2, 0}}, {{64, -1, 0}}, {{65, 64, 2}}, {{128, 3, 0}},
        {{129, 63, 4}}, {{257, -8, 1}}, {{MOST, 80, 0}}, {{MOST - 1, 1, 0}}, {{MOST, 0, 7}}}};
    unsigned long sum = 0;
    for (unsigned at = 0; at < sizeof cases / sizeof *cases; at++) {{
        fill(types);
        sum = mix(sum, bits_of(run(cases[at][0], cases[at][1], cases[at][2])));
        sum = mix(sum, checksum(types));
    }}
    printf("%ld %016lx\\n", seed, sum);
}}
int main(void) {{
{calls}}}
"""


if __name__ == "__main__":
    if len(sys.argv) != 3 or not all(word.isdecimal() for word in sys.argv[1:]):
        sys.exit(__doc__)
    first, count = map(int, sys.argv[1:])
    chosen = [generate(seed) for seed in range(first, first + count)]
    print(library(chosen) + driver(chosen))
