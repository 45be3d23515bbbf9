"""Random functions, as data and as text: tangled control flow over a few variables in memory."""

import random
from dataclasses import dataclass, field

TYPES = {"void": "voidTy", "i32": "integerTy", "ptr": "pointerTy"}


@dataclass(eq=False)
class Instruction:
    block: int
    opcode: str
    type: str
    operands: list  # instructions, or the text of other values
    name: str = ""
    sources: list = field(default_factory=list)  # a phi's blocks

    def __str__(self):
        return self.name

    @property
    def address(self):
        place = {"load": 0, "getelementptr": 0, "atomicrmw": 0, "store": 1}.get(self.opcode)
        return None if place is None else self.operands[place]

    @property
    def writes(self):
        return self.opcode in ("store", "atomicrmw")

    def text(self):
        values = self.operands
        match self.opcode:
            case "alloca":
                rest = "ptr"
            case "load":
                rest = f"{self.type}, ptr {values[0]}"
            case "store":
                rest = f"{type_of(values[0])} {values[0]}, ptr {values[1]}"
            case "getelementptr":
                rest = f"i8, ptr {values[0]}, i32 {values[1]}"
            case "atomicrmw":
                rest = f"add ptr {values[0]}, i32 {values[1]} seq_cst"
            case "add":
                rest = f"i32 {values[0]}, {values[1]}"
            case "phi":
                pairs = zip(values, self.sources, strict=True)
                rest = f"{self.type} " + ", ".join(f"[{value}, %b{at}]" for value, at in pairs)
            case "br" if len(values) == 1:
                rest = f"label {values[0]}"
            case "br":
                rest = f"i1 %c, label {values[1]}, label {values[2]}"
            case _:
                rest = "void"
        return f"{self.name}{' = ' if self.name else ''}{self.opcode} {rest}"


def type_of(value):
    if isinstance(value, Instruction):
        return value.type
    return "ptr" if value in ("%p", "@g") else "i32"


def kind_of(value):
    if type_of(value) == "ptr":
        return "pointer"
    return "constant" if value == "1" else "label" if value.startswith("%b") else "variable"


def draw_successors(draw, count, dead_blocks):
    successors = [set() for _ in range(count)]
    for block in range(1, count):
        nearby = [at for at in range(max(0, block - 3), block) if len(successors[at]) < 2]
        if block not in dead_blocks:
            successors[draw.choice(nearby)].add(block)
    backwards = draw.choice((0, 0.1, 0.3))
    for block in range(count):
        while len(successors[block]) < 2 and draw.random() < 0.6 and block + 1 < count:
            low, high = (block - 8, block) if draw.random() < backwards else (block + 1, block + 6)
            successors[block].add(draw.randint(max(1, low), min(max(1, high), count - 1)))
    return [sorted(targets) for targets in successors]


class Function:
    def __init__(self, seed, with_dead_blocks=False):
        self.name, self.draw = f"f{seed}", random.Random(seed)
        count = self.draw.choice((3, 8, 20, 60, 120))
        dead = set(self.draw.sample(range(1, count), count // 8)) if with_dead_blocks else set()
        self.successors = draw_successors(self.draw, count, dead)
        self.predecessors = [
            [at for at in range(count) if block in self.successors[at]] for block in range(count)
        ]
        self.instructions = []
        self.variables = [self.add(0, "alloca", "ptr", "1") for _ in range(self.draw.randint(1, 4))]
        self.density = self.draw.choice((0.2, 0.5, 0.8))
        leaving = [self.fill(block) for block in range(count)]
        for phi in self.instructions:
            phi.operands += [self.draw.choice(leaving[at][phi.type]) for at in phi.sources]

    def add(self, block, opcode, type, *operands):
        name = "" if type == "void" else f"%v{len(self.instructions)}"
        self.instructions.append(Instruction(block, opcode, type, list(operands), name))
        return self.instructions[-1]

    def fill(self, block):
        """Gives the values that can be used at the block's end, by type."""
        choose = self.draw.choice
        values = {"i32": ["1", "%n"], "ptr": ["%p", "@g", *self.variables * 3]}
        while self.predecessors[block] and self.draw.random() < 0.25:
            phi = self.add(block, "phi", choose(("i32", "ptr")))
            phi.sources = self.predecessors[block]
            values[phi.type] += [phi] * 3
        while self.draw.random() < self.density:
            number, pointer = choose(values["i32"]), choose(values["ptr"])
            shapes = [
                *[("store", "void", number, pointer)] * 3,
                *[("load", "i32", pointer)] * 2,
                ("store", "void", choose(values["ptr"]), pointer),
                ("load", "ptr", pointer),
                ("getelementptr", "ptr", pointer, number),
                ("atomicrmw", "i32", pointer, number),
                ("add", "i32", number, choose(values["i32"])),
            ]
            made = self.add(block, *choose(shapes))
            values.get(made.type, []).extend([made] * 3)
        labels = [f"%b{target}" for target in self.successors[block]]
        self.add(block, "br" if labels else "ret", "void", *["%c"] * (len(labels) > 1), *labels)
        return values

    def text(self, block_order=None):
        lines = [f"define void @{self.name}(i1 %c, i32 %n, ptr %p) {{"]
        for block in block_order or range(len(self.successors)):
            lines += [
                f"b{block}:",
                *(one.text() for one in self.instructions if one.block == block),
            ]
        return "\n".join([*lines, "}\n"])


def module_text(texts):
    return "@g = global i32 0\n" + "".join(texts)
