"""Probed kernels count what the emulator counts by itself, and what the chip's counters read."""

import json
import re
from pathlib import Path

import pytest

import zoo
from harness import Kernhone, check_schema
from programs import spelt_for

VARIETY = Path(__file__).parent / "variety.cu"
# Three sets of rules: NVIDIA's, and AMD's for 64 lanes and for 32.
CHIPS = ["sm_90", "gfx942", "gfx1100"]


@pytest.fixture(scope="module")
def build(tmp_path_factory, cache_home):
    folder = tmp_path_factory.mktemp("probed")

    def built(source, arch):
        program = folder / f"{source.stem}-{arch}"
        if not program.exists():
            text = source.read_text()
            if arch.startswith("gfx"):
                text = re.sub(r"_sync\(0xffffffffu, (.*)\)", r"(\1, 32)", spelt_for("hip", text))
            (folder / source.name).write_text(text)
            flags = ["-fkernhone=emulator,probes", f"--offload-arch={arch}", "-w"]
            Kernhone(cache_home, folder)("cc", *flags, source.name, "-o", program)
        return program

    return built


def both_ways(kernhone, command, *options):
    """The same program runs its own kernels for the emulator, and its probed ones for --probes."""
    for way in ([], ["--probes"]):
        done = kernhone(command, *way, "--format", "json", "--output", "report.json", *options)
        report = json.loads((kernhone.folder / "report.json").read_text())
        check_schema(report)
        assert (report["partial"], report["unprobed"]) == (False, [])
        yield report, done.stdout


def without(value, *keys):
    if isinstance(value, dict):
        return {key: without(part, *keys) for key, part in value.items() if key not in keys}
    return [without(part, *keys) for part in value] if isinstance(value, list) else value


def counts(report):
    """The collector's own tables move and renumber what is allocated after them."""
    return without(report["kernels"], "process", "address", "allocation")


@pytest.mark.parametrize("arch", CHIPS)
def test_the_zoo_counts_as_in_the_emulator(kernhone, build, arch):
    options = ["--per-launch", "--", build(zoo.ZOO, arch), 12]
    (own, output), (probed, probed_output) = both_ways(kernhone, "memory", *options)
    assert len(own["kernels"]) == 20
    assert (counts(probed), probed_output) == (counts(own), output)
    # Of requests that are equally bad, each way may keep another.
    hidden = ("process", "message", "advice", "lane_addresses")
    assert without(probed["findings"], *hidden) == without(own["findings"], *hidden)


@pytest.mark.parametrize("arch", CHIPS)
@pytest.mark.parametrize("command", ["memory", "heatmap", "blocks"])
def test_every_kind_of_access_counts_as_in_the_emulator(kernhone, build, arch, command):
    (own, output), (probed, probed_output) = both_ways(
        kernhone, command, "--", build(VARIETY, arch)
    )
    assert len(own["kernels"]) == 9
    assert (counts(probed), probed_output) == (counts(own), output)


@pytest.mark.parametrize("arch", CHIPS[:2])
def test_the_log_has_the_emulators_requests(kernhone, build, arch):
    def log(*way):
        options = ["--kernel", "copies|loops|unrolled", "--format", "csv", "--output", "log.csv"]
        kernhone("addresses", *way, *options, "--", build(VARIETY, arch))
        rows = (kernhone.folder / "log.csv").read_text().splitlines()
        return sorted(
            row.split(",", 1)[1] for row in rows if ",global," in row or ",shared," in row
        )

    own = log()
    assert len(own) > 500
    assert log("--probes") == own


def line_of(text):
    return next(at for at, line in enumerate(VARIETY.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize(
    ("filters", "blocks"),
    [([], 24), (["--filter-x", "1:3"], 12), (["--filter-y", "2", "--filter-z", "1"], 4)],
)
def test_a_block_filter_is_applied_on_the_device(kernhone, build, filters, blocks):
    options = ["--probes", "--kernel", "unrolled", *filters, "--", build(VARIETY, "gfx942")]
    [kernel] = kernhone.json("memory", *options)["kernels"]
    [store] = [site for site in kernel["sites"] if site["access"] == "store"]
    assert store["requests"] == 2 * blocks


@pytest.mark.parametrize("command", ["memory", "heatmap", "blocks"])
def test_a_scope_is_applied_as_in_the_emulator(kernhone, build, command):
    scope = f"variety.cu:{line_of('atomicCAS')},{line_of('data[threadIdx.x * 9]')}"
    options = ["--scope", scope, "--", build(VARIETY, "sm_90")]
    (own, _), (probed, _) = both_ways(kernhone, command, *options)
    assert counts(probed) == counts(own)
    if command == "memory":
        assert sum(len(kernel["sites"]) for kernel in probed["kernels"]) == 2


def test_the_zoo_equals_the_hardware_counters(kernhone, build, device):
    target = (
        ["--", build(zoo.ZOO, "sm_90")]
        if device == "emulator"
        else ["--device", "gpu", zoo.ZOO, "--"]
    )
    done = kernhone("memory", "--probes", "--per-launch", "--output", "zoo.json", *target, 16)
    report = json.loads((kernhone.folder / "zoo.json").read_text())
    assert done.stdout == zoo.OUTPUT
    zoo.check_ir(report)
    assert {kernel["counted_on"] for kernel in report["kernels"]} == {"ir"}
