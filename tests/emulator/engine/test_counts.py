"""Counts for random patterns of addresses, which the engine must not confuse with each other."""

import random
from collections import Counter
from pathlib import Path

import pytest

from programs import build

SOURCE = (Path(__file__).parent / "patterns.cu").read_text()
ELEMENTS, THREADS, ROUNDS, BLOCKS = 2048, 128, 6, 300
WIDTHS = {"unsigned char": 1, "unsigned int": 4, "unsigned long long": 8}
CHIPS = {"sm_90": ("cuda", "-arch", 32, 32), "gfx942": ("hip", "--offload-arch", 64, 128)}


def pattern(chance, lanes):
    """Few enough kinds that shapes repeat, and enough that they push each other out."""
    start, stride = chance.randrange(300), chance.choice([0, 1, 1, 1, 2, 3, 16])
    row, pitch = chance.choice([4, 16, 64, 64]), chance.choice([0, 1, 33, 64])
    indices = [start + lane % row * stride + lane // row * pitch for lane in range(lanes)]
    match chance.randrange(8):
        case 0:
            indices = [chance.randrange(ELEMENTS) for _ in indices]
        case 1:
            indices.reverse()
        case 2:
            indices[chance.randrange(lanes)] += 1
    mask = chance.choice([-1, -1, -1, 0xFFFFF, -8, 0x5555555555555555, chance.getrandbits(lanes)])
    return [index if mask >> lane & 1 else -1 for lane, index in enumerate(indices)]


def sums(costs):
    costs = list(costs)
    return len(costs), sum(cost for cost, _ in costs), sum(ideal for _, ideal in costs)


def lines_of(request, width, line_bytes):
    indices = {index for index in request if index >= 0}
    lines = {index * width // line_bytes for index in indices}
    return len(lines), -(-len(indices) * width // line_bytes)


def passes_of(request, width):
    """For up to four bytes, 32 lanes go through 32 banks together."""
    halves = [request[first : first + 32] for first in range(0, len(request), 32)]
    words = [{index * width // 4 for index in half if index >= 0} for half in halves]
    depths = [max(Counter(word % 32 for word in half).values()) for half in words if half]
    return sum(depths), len(depths)


def counts_on(kernel, remark):
    line = 1 + next(at for at, text in enumerate(SOURCE.splitlines()) if text.endswith(remark))
    [site] = [site for site in kernel["sites"] if site["line"] == line]
    return site["requests"], site["transactions"], site["ideal_transactions"]


@pytest.mark.parametrize("chip", CHIPS)
def test_counts_are_exact_however_the_work_is_done(kernhone, tmp_path, chip):
    vendor, flag, lanes, line_bytes = CHIPS[chip]
    chance = random.Random(chip)
    requests = [pattern(chance, lanes) for _ in range(BLOCKS * ROUNDS * THREADS // lanes)]
    (tmp_path / "indices").write_text(" ".join(str(index) for it in requests for index in it))
    program = build(tmp_path, SOURCE, f"{flag}={chip}", vendor=vendor)
    documents = [
        kernhone.json("memory", "--", program, "indices", environment=settings)
        for settings in (
            {"KERNHONE_THREADS": "1"},
            {"KERNHONE_THREADS": "2", "KERNHONE_VECTORS": "avx2"},
            {"KERNHONE_THREADS": "7", "KERNHONE_VECTORS": "baseline"},
        )
    ]
    for document in documents[1:]:
        assert document["kernels"] == documents[0]["kernels"]
        assert document["findings"] == documents[0]["findings"]

    for element, width in WIDTHS.items():
        [kernel] = [it for it in documents[0]["kernels"] if f"<{element}>" in it["name"]]
        expected = sums(lines_of(request, width, line_bytes) for request in requests)
        assert counts_on(kernel, "// global load") == expected
        assert counts_on(kernel, "// global store") == expected
        if width <= 4:
            expected = sums(passes_of(request, width) for request in requests)
            assert counts_on(kernel, "// shared load") == expected
