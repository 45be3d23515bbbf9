"""Each filter of what is counted, with exact counts, for each analysis and on every path."""

import json

import pytest

import programs
from harness import PROGRAM
from patterns import (
    EMULATED_PROBES,
    EMULATOR,
    GPU_PROBES,
    MACHINE_CODE,
    PATTERNS,
    every_path,
    line_of,
    record,
)

every_analysis = pytest.mark.parametrize("command", ["memory", "heatmap", "blocks", "addresses"])
LOAD, STORE = line_of("the load"), line_of("the store")


def waves(report, kernel):
    """How many waves of `copy` were counted at its load, and at its store."""
    if report["command"] == "heatmap":
        return kernel["reads"] / 32, kernel["writes"] / 32
    if report["command"] == "blocks":  # both are in one basic block
        return (sum(block["executions"] for block in kernel["blocks"][:1]),) * 2
    key = "logged" if report["command"] == "addresses" else "requests"
    assert not report["partial"]
    return tuple(
        sum(site[key] for site in kernel["sites"] if site["access"] == access)
        for access in ("load", "store")
    )


def counted(report):
    return [waves(report, kernel) for kernel in report["kernels"]]


@every_path
@every_analysis
@pytest.mark.parametrize(
    ("options", "blocks"),
    [
        ("--filter-x 2", 6),
        ("--filter-y 1:3", 16),
        ("--filter-z 1:", 12),
        ("--filter-x 1:3 --filter-y 2 --filter-z :1", 2),
        ("--filter-x 4:9", 0),
    ],
)
def test_thread_blocks_are_picked(kernhone, path, command, options, blocks):
    if (path, command) == (MACHINE_CODE, "blocks"):
        report = record(kernhone, command, "copy", *path, *options.split(), status=125)
        assert "cannot be measured by thread block" in report["faults"][0]
        return
    report = record(kernhone, command, "copy", *path, *options.split())
    assert counted(report) == [(2 * blocks, 2 * blocks)]
    assert " ".join(f"{key} {value}" for key, value in report["filters"].items()) == options


@every_path
def test_the_right_thread_blocks_are_picked(kernhone, path):
    options = (*path, "--filter-x=1:3", "--filter-y=2", "--filter-z=1")
    heat = record(kernhone, "heatmap", "copy", *options, "--page-size=256")
    assert [page["page"] for page in heat["kernels"][0]["allocations"][0]["pages"]] == [21, 22]
    log = kernhone("addresses", "--format=jsonl", *options, PATTERNS, "--", "copy").stdout
    rows = [json.loads(line) for line in log.splitlines()]
    assert {(row["block_x"], row["block_y"], row["block_z"]) for row in rows} == {
        (1, 2, 1),
        (2, 2, 1),
    }
    shown = kernhone("report", heat["run_id"]).stdout
    assert "Note: the counts cover only --filter-x 1:3 --filter-y 2 --filter-z 1." in shown


@every_path
@every_analysis
@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        (f"patterns.cu:{LOAD}", (48, 0)),
        (f"other.cu;kernels/patterns.cu:1,{STORE}:", (0, 48)),
        (f"{PATTERNS}:{LOAD}:{STORE}", (48, 0)),
        ("patterns.cu", (48, 48)),
        ("terns.cu;/kernels/patterns.cu;patterns.cu:900", (0, 0)),
    ],
)
def test_lines_are_picked(kernhone, path, command, scope, expected):
    if command == "blocks":
        expected = (max(expected),) * 2
    assert counted(record(kernhone, command, "copy", *path, "--scope", scope)) == [expected]


@every_path
def test_a_scope_picks_the_basic_blocks_that_have_its_lines(kernhone, path):
    scope = f"patterns.cu:{line_of('in the branch')}"
    (kernel,) = record(kernhone, "blocks", "branch", *path, "--scope", scope)["kernels"]
    assert [(block["executions"], block["active_lanes"]) for block in kernel["blocks"]] == [(4, 32)]


@every_path
@every_analysis
def test_a_scope_file_is_a_scope(kernhone, path, command):
    (kernhone.folder / "scope").write_text(f"# the loads\nother.cu\npatterns.cu:{LOAD}\n")
    report = record(kernhone, command, "copy", *path, "--scope-file", "scope")
    assert counted(report) == [(48, 48 if command == "blocks" else 0)]


@every_path
@every_analysis
def test_one_random_launch_is_picked_and_always_the_same(kernhone, path, command):
    options = (*path, "--per-launch", "--launches=random")
    report = record(kernhone, command, "growing", *options, count=24)
    (kernel,) = report["kernels"]
    assert counted(report) == [(2 * (kernel["launch"] + 1),) * 2]
    whole = record(kernhone, "memory", "growing", *path, count=24)
    (drawn,) = kernhone.json("report", *options[-2:], whole["run_id"])["kernels"]
    assert kernel["launch"] == drawn["launch"]


COPY = """
__global__ void NAME_copy(const float *in, float *out) {
    out[blockIdx.x * 64 + threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
}
void NAME(float *data, int blocks) { NAME_copy<<<blocks, 64>>>(data, data + 1024); }
"""
MAIN = """
void first(float *, int), second(float *, int);
int main() {
    float *data;
    cudaMalloc(&data, 8192);
    own(data, 1);
    first(data, 2);
    second(data, 3);
    return cudaDeviceSynchronize();
}
"""
WAVES = {"own": 2, "first": 4, "second": 6}


@pytest.fixture(scope="module")
def with_libraries(tmp_path_factory):
    """Gives a program that launches a kernel of its own, and one from each of two libraries."""
    built = {}

    def build(path):
        if path in built:
            return built[path]
        folder = tmp_path_factory.mktemp("libraries")
        sources = {f"{name}.cu": COPY.replace("NAME", name) for name in WAVES}
        sources["own.cu"] += MAIN
        programs.save(folder, sources)
        (folder / "lib").mkdir()
        nvcc = ["nvcc", "-arch=native", "-lineinfo", "-cudart=shared", "-Xcompiler=-fPIC"]
        clang = [PROGRAM, "cc", "-O2", "-fPIC"]
        compiler = {
            EMULATOR: [*clang, "-fkernhone=emulator"],
            EMULATED_PROBES: [*clang, "-fkernhone=emulator,probes"],
            GPU_PROBES: [*clang, "-fkernhone=probes", "--offload-arch=native"],
            MACHINE_CODE: nvcc,
        }[path]
        libraries = [folder / f"lib/lib{name}.so" for name in ("first", "second")]
        for library in libraries:
            programs.run(folder, *compiler, "-shared", f"{library.stem[3:]}.cu", "-o", library)
        programs.run(folder, *compiler, "own.cu", *libraries, "-o", "program")
        return built.setdefault(path, folder / "program")

    return build


@every_path
@every_analysis
@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ({"exclude": ["libfirst.so"]}, "own second"),
        ({"exclude": ["/**/lib/*.so"]}, "own"),
        ({"exclude": ["/*/libfirst.so", "program"]}, "first second"),
        ({"only": ["lib*.so"], "exclude": ["libsec?nd.so"]}, "first"),
        ({"include": ["libfirst.so"], "include_with_deps": ["libsecond.so"]}, "own first second"),
        ({"include": ["libfirst.so"], "exclude": ["libfirst.so"]}, "own second"),
    ],
)
def test_libraries_are_picked(kernhone, with_libraries, path, command, rules, kept):
    (kernhone.folder / "rules.json").write_text(json.dumps(rules))
    options = (*path, "--per-launch", "--library-filter=rules.json")
    report = kernhone.json(command, *options, "--", with_libraries(path))
    assert counted(report) == [(WAVES[name],) * 2 for name in kept.split()]
    assert [name.split("_")[0] for name in report["not_selected"]] == [
        name for name in WAVES if name not in kept
    ]


SAVED_AS = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "stray spaces": lambda text: ("\n \n\t" + text.replace("\n", " \xa0\n\n  ")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_filter_files_work_as_people_save_them(kernhone, save):
    (kernhone.folder / "scope").write_bytes(save(f"# café\nother.cu\npatterns.cu:{LOAD}\n"))
    assert counted(record(kernhone, "memory", "copy", *EMULATOR, "--scope-file=scope")) == [(48, 0)]
    (kernhone.folder / "rules").write_bytes(save('{\n"only": [\n" libnone.so "\n]\n}\n'))
    report = record(kernhone, "memory", "copy", *EMULATOR, "--library-filter=rules")
    assert (report["kernels"], report["filters"]) == ([], {"--library-filter": "+libnone.so\n"})


@pytest.mark.parametrize(
    ("option", "words", "fault"),
    [
        ("--filter-x", "1:x", "x"),
        ("--filter-y", "-1", "-1"),
        ("--scope", "a.cu:1,two;b.cu", "two;b.cu"),
        ("--scope-file", "# fine\na.cu:3\nb.cu:4-9\n", "-9"),
        ("--library-filter", '{\n  "exlude": ["a.so"]\n}', '"exlude": ["a.so"]'),
        ("--library-filter", '{"exclude": ["a.so",]}', "]}"),
    ],
)
def test_a_bad_filter_is_refused_with_a_caret_under_the_fault(kernhone, option, words, fault):
    if option in ("--scope-file", "--library-filter"):
        (kernhone.folder / "filter").write_text(words)
        words = "filter"
    done = kernhone("memory", f"{option}={words}", "--", "touch", "ran", status=2)
    *_, quoted, caret = done.stderr.splitlines()
    assert quoted[caret.index("^") :] == fault
    assert not (kernhone.folder / "ran").exists()
