"""Samples real programs. Their work is fixed in CPU time, so a busy machine changes nothing."""

import functools
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import PREFIX, PROGRAM, check_schema

PROGRAMS = Path(__file__).parent / "programs"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-g0")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def build(source, *flags, compiler="cc"):
        program = tmp_path_factory.mktemp("program") / Path(source).stem
        common = ["-O2", "-g", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE"]
        command = [compiler, *common, PROGRAMS / source, *flags, "-o", program]
        subprocess.run(command, check=True, cwd=program.parent)
        return program

    return build


@pytest.fixture
def sample(kernhone):
    def sample(*line, options=(), **settings):
        document = kernhone.json("hotspots", *options, "--", *line, **settings)
        check_schema(document)
        return document

    return sample


def line_of(source, comment):
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [at for at, line in enumerate(lines, 1) if line.endswith(f"// {comment}")]
    return number


def named(items, name):
    return next(item for item in items if item["name"] == name)


def stacks_to(document, name):
    """Every different stack that ends in this function, joined by semicolons."""
    return {
        ";".join(stack["frames"]) for stack in document["stacks"] if stack["frames"][-1] == name
    }


def assert_stack(document, pattern):
    """All samples in the last function have this stack; * stands for the C library's frames."""
    stacks = stacks_to(document, pattern.rpartition(";")[2])
    expression = re.escape(pattern).replace(r"\*;", r"([^;\[]+;)+")
    assert stacks
    assert all(re.fullmatch(expression, stack) for stack in stacks), stacks


def test_known_shares_from_sources(kernhone):
    document = kernhone.json("hotspots", "--frequency", 4001, PROGRAMS / "shares.c")
    check_schema(document)
    assert document["origin"] == "measured"
    assert "-O3 -g" in document["build_line"]
    hottest = document["functions"][:3]
    assert [function["name"] for function in hottest] == ["heavy", "middling", "light"]
    work = sum(function["self_samples"] for function in hottest)
    shares = [100 * function["self_samples"] / work for function in hottest]
    assert shares == pytest.approx([60, 30, 10], abs=3)
    assert [(line["file"], line["line"]) for line in document["lines"][:3]] == [
        (str(PROGRAMS / "shares.c"), line_of("shares.c", f"{function['name']}'s line"))
        for function in hottest
    ]
    call = next(line for line in document["lines"] if "heavy's call" in str(line["source"]))
    assert call["total_percent"] == pytest.approx(hottest[0]["total_percent"], abs=0.5)
    assert sum(stack["samples"] for stack in document["stacks"]) == document["samples"]


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("cc", ()),
        ("cc", ("-O0",)),
        ("cc", ("-static",)),
        ("cc", ("-fno-asynchronous-unwind-tables",)),  # leaves .debug_frame
        ("clang-22", ("-no-pie", "-fuse-ld=lld")),
    ],
)
def test_stacks_need_no_frame_pointers(sample, build, compiler, flags):
    document = sample(build("scenes.c", *flags, compiler=compiler), "callback", "a", "b")
    assert_stack(document, "scenes;_start;*;main;callback;*;compare;with_alloca;leaf")


def test_a_stack_goes_on_through_a_signal_handler(sample, build):
    document = sample(build("scenes.c"), "interrupted")
    assert_stack(document, "scenes;_start;*;main;interrupted;*;on_signal;leaf")


def test_a_stack_deeper_than_the_copy_says_so(kernhone, sample, build):
    line = [build("scenes.c", "-O1"), "deep", 45]
    document = sample(*line, options=["--stack-bytes", 32768])
    assert_stack(document, "scenes;[cut: stack too deep];*;descend;leaf")
    assert document["stack_gaps"][0]["marker"] == "[cut: stack too deep]"
    assert "--stack-bytes" in kernhone("report").stdout
    document = sample(*line, options=["--stack-bytes", 65528])
    assert_stack(document, f"scenes;_start;*;main;deep;{'descend;' * 46}leaf")


def test_code_with_no_tables_is_guessed_or_cut(sample, build):
    document = sample(build("shares.c", *NO_TABLES, "-O0", "-fno-omit-frame-pointer"), 3)
    assert_stack(document, "shares;[guessed from frame pointers];_start;*;main;heavy")
    document = sample(build("shares.c", *NO_TABLES), 10)
    assert stacks_to(document, "heavy") == {"shares;[cut: no unwind table];heavy"}


@pytest.mark.parametrize(
    "compiler, flag",
    [
        ("c++", "-g"),
        ("c++", "-gdwarf-4"),
        ("c++", "-flto"),
        ("c++", "-gsplit-dwarf"),
        ("clang++-22", "-gz"),
        ("clang++-22", "-gline-tables-only"),
    ],
)
def test_inlined_frames(sample, build, compiler, flag):
    document = sample(build("inlined.cpp", flag, compiler=compiler))
    step = document["functions"][0]
    assert step["name"] == "physics::step(double)"
    inner, outer = (inlined["name"] for inlined in step["inlined"])
    assert "innermost" in inner
    assert "between" in outer
    assert_stack(document, f"inlined;_start;*;main;physics::step(double);{outer};{inner}")
    lines = {
        line["source"].rpartition("// ")[2]: line for line in document["lines"] if line["source"]
    }
    assert lines["the hot line"] == document["lines"][0]
    assert lines["the hot line"]["name"] == inner
    assert lines["the inner call"]["total_samples"] == step["inlined"][0]["total_samples"]
    assert lines["the outer call"]["total_samples"] == step["inlined"][1]["total_samples"]
    assert lines["the library's call"] == document["lines"][1]


def test_threads_and_children(sample, build):
    document = sample(build("scenes.c"), "family", build("shares.c"), 8, "helper")
    assert_stack(document, "shares;_start;*;main;heavy")
    leaves = sorted(stacks_to(document, "leaf"))
    assert len(leaves) == 2
    assert re.fullmatch(r"helper;[^\[]+;worker;leaf", leaves[0])
    assert re.fullmatch(r"scenes;_start;.+;main;family;in_child;leaf", leaves[1])
    for name in ("worker", "in_child"):
        samples = named(document["functions"], name)["total_samples"]
        assert samples == pytest.approx(0.1 * document["frequency"], rel=0.25)
    helper = named(document["threads"], "helper")
    assert helper["thread_id"] != helper["process_id"]
    assert document["process_count"] == 3


def test_libraries_that_are_loaded_late_and_then_removed(kernhone, build, tmp_path):
    names = ("first", "second")
    for name in names:
        shutil.copy(build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}"), tmp_path / name)
    done = kernhone(
        "hotspots", "--format=json", "--", build("scenes.c"), "plugins", "./first", "./second"
    )
    first_address, second_address = done.stderr.split()
    assert first_address == second_address
    document = json.loads(done.stdout)
    for name in names:
        assert not (tmp_path / name).exists()
        assert_stack(document, f"scenes;_start;*;main;plugins;run;{name}")
        function = named(document["functions"], name)
        assert function["object"] == str(tmp_path / name)
        assert function["self_percent"] == pytest.approx(50, abs=15)


def test_stripped_code_is_grouped_by_function_until_its_symbols_are_found(sample, build, tmp_path):
    whole = build("shares.c")
    symbols = subprocess.check_output(["nm", whole], text=True)
    start = int(re.search(r"(\w+) t heavy", symbols)[1], 16)
    for command in (
        ["--only-keep-debug", whole, "hidden.debug"],
        ["--strip-all", "--add-gnu-debuglink=hidden.debug", whole, "bare"],
    ):
        subprocess.run(["objcopy", *command], check=True, cwd=tmp_path)
    hottest = sample("./bare", 10)["functions"][0]
    assert (hottest["name"], hottest["file"]) == ("heavy", str(PROGRAMS / "shares.c"))
    (tmp_path / "hidden.debug").unlink()
    document = sample("./bare", 10)
    hottest = document["functions"][0]
    assert (hottest["name"], hottest["file"]) == (f"bare+{start:#x}", None)
    assert "-g" in named(document["findings"], hottest["name"])["advice"]


@pytest.mark.parametrize("seed", range(3))
def test_damaged_tables_and_debug_information_lose_no_samples(sample, build, tmp_path, seed):
    whole = build("shares.c")
    image = bytearray(whole.read_bytes())
    sections = subprocess.check_output(["readelf", "--sections", "--wide", whole], text=True)
    places = re.findall(r"\.(?:debug_|eh_frame|symtab|strtab)\w* +\w+ +\w+ (\w+) (\w+)", sections)
    assert len(places) > 6
    chance = random.Random(seed)
    for start, size in places:
        for _ in range(chance.randint(0, 6)):
            image[int(start, 16) + chance.randrange(int(size, 16))] = chance.randrange(256)
    shutil.copy(whole, tmp_path / "damaged").write_bytes(image)
    # Long enough that starting the process, which is not sampled, is a small part of its time.
    document = sample("./damaged", 30, options=["--frequency", 2000])
    assert document["samples"] == pytest.approx(2000 * document["cpu_seconds"], rel=0.3)


def test_a_library_that_is_replaced_under_one_name_is_told_apart(sample, build):
    first, second = (
        build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}") for name in ("first", "second")
    )
    script = 'cp "$1" same; "$0" plugins ./same; cp "$2" same; "$0" plugins ./same'
    document = sample("sh", "-c", script, build("scenes.c"), first, second)
    for name in ("first", "second"):
        assert named(document["functions"], name)["self_percent"] == pytest.approx(50, abs=15)


def test_generated_code_is_named_from_its_listing(kernhone, build):
    done = kernhone(
        "hotspots", "--format=json", "--", build("scenes.c"), "generated", "py::solve (a.py)"
    )
    Path(done.stderr.strip()).unlink()
    assert_stack(
        json.loads(done.stdout),
        "scenes;[guessed from frame pointers];_start;*;main;generated;py::solve (a.py)",
    )


@pytest.mark.parametrize(
    "scene, kind, comment",
    [("allocate", "allocation", "the allocation"), ("copy", "copying", "the copy")],
)
@pytest.mark.unsanitized
def test_time_in_the_c_library_is_charged_to_its_caller(sample, build, scene, kind, comment):
    findings = sample(build("scenes.c"), scene)["findings"]
    finding = next(finding for finding in findings if finding["kind"] == kind)
    assert finding["name"] == scene
    assert finding["line"] - line_of("scenes.c", comment) in (0, scene == "allocate")
    assert finding["cost"]["value"] > 50


def test_time_in_the_kernel_is_charged_to_its_caller_where_it_can_be_seen(sample, build):
    document = sample(build("scenes.c"), "system_calls")
    findings = {finding["kind"]: finding for finding in document["findings"]}
    if not document["kernel_sampled"]:
        assert findings["unsampled-kernel"]["cost"]["value"] > 20
    elif not any("kptr_restrict" in remark for remark in document["remarks"]):
        assert findings["system-calls"]["line"] == line_of("scenes.c", "the system call")
        assert "[kernel]" not in [function["name"] for function in document["functions"]]


def test_a_saved_run_needs_no_binaries_and_no_sources(kernhone, tmp_path):
    folder = tmp_path / "a folder ü"
    shutil.copytree(PROGRAMS, folder)
    subprocess.run(["cc", "-O2", "-g", "shares.c", "-o", "a;b"], check=True, cwd=folder)
    first = kernhone.json("hotspots", "--save", "kept.run", "--", folder / "a;b", 10)
    shutil.rmtree(folder)
    assert kernhone.json("report", "kept.run") == first
    assert "heavy's line" in kernhone("report", "kept.run").stdout
    assert kernhone("report", "kept.run", "--format=folded").stdout.startswith("a:b;_start;")


def test_a_crash_and_a_timeout_keep_the_samples(sample, build):
    scenes = build("scenes.c")
    crashed = sample(scenes, "crash", status=128 + signal.SIGSEGV)
    stopped = sample(scenes, "linger", options=["--timeout", 1.5], status=124)
    for document, reason in ((crashed, "signal 11"), (stopped, "timeout")):
        assert document["functions"][0]["name"] == "leaf"
        assert document["partial"]
        assert reason in document["partial_reasons"][0]
    assert "waiting" in [finding["kind"] for finding in stopped["findings"]]


def test_ctrl_c_keeps_the_samples(kernhone, build):
    with kernhone.start("hotspots", "--", build("scenes.c"), "linger") as process:
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.readline().startswith("leaf takes")
        assert process.wait() == 128 + signal.SIGINT


def test_what_was_written_survives_the_death_of_kernhone(kernhone, build):
    line = [build("scenes.c"), "linger", 1500000]
    with kernhone.start("hotspots", "--save=kept.run", "--", *line) as process:
        assert process.stdout.readline() == "ready\n"
    document = kernhone.json("report", "kept.run")
    check_schema(document)
    assert document["partial"]
    assert document["functions"][0]["name"] == "leaf"
    assert document["functions"][0]["line"]


def test_lost_samples_are_counted(sample, build):
    document = sample(build("scenes.c"), "overflow", options=["--frequency", 5000])
    assert document["lost_samples"] > 500
    assert document["samples"] + document["lost_samples"] == pytest.approx(1500, rel=0.25)
    assert f"{document['lost_samples']:,} samples got lost" in document["partial_reasons"][0]


def test_counters(sample, build):
    library = build("stand_in_counters.c", "-shared", "-fPIC")
    document = sample(
        *("env", "-u", "LD_PRELOAD", build("shares.c"), 20),
        options=["--frequency", 6000],
        environment={"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"},
    )
    counters = document["counters"]
    assert counters["cycles"]["value"] == pytest.approx(1e9 * document["cpu_seconds"], rel=0.2)
    assert counters["ipc"]["value"] == pytest.approx(1, abs=0.05)
    assert 0 < counters["cache_misses"]["value"] < 10000
    assert counters["branch_mpki"] == {
        "value": None,
        "reason": "this CPU or virtual machine has no such counter",
    }
    heavy = document["functions"][0]
    assert (heavy["name"], heavy["cache_mpki"], heavy["branch_mpki"]) == ("heavy", 0, None)
    assert heavy["ipc"] == pytest.approx(1, abs=0.15)


@pytest.fixture
def plain_user(build):
    """Runs a copy of Kernhone as a user with no privileges, and gives that copy's folder."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        for part in ("bin/kernhone", "lib/kernhone/libkernhone-cpu.so"):
            (folder / part).parent.mkdir(parents=True)
            shutil.copy(PREFIX / part, folder / part)
        shutil.copy(build("scenes.c"), folder)
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}

        def run(*arguments, limits=()):
            def restrict():
                for limit, value in limits:
                    resource.setrlimit(limit, (value, resource.getrlimit(limit)[1]))

            return subprocess.run(
                ["bin/kernhone", "hotspots", *arguments],
                cwd=folder,
                env={**os.environ, "XDG_CACHE_HOME": name},
                preexec_fn=restrict,
                capture_output=True,
                text=True,
                **nobody,
            )

        yield run, folder


def test_a_user_with_little_locked_memory_is_told_what_the_kernel_hides(plain_user):
    run, _ = plain_user
    done = run(
        "--format=json", "--", "./scenes", "system_calls", limits=[(resource.RLIMIT_MEMLOCK, 65536)]
    )
    assert done.returncode == 0, done.stderr
    document = json.loads(done.stdout)
    check_schema(document)
    assert document["kernel_sampled"] == (PARANOID <= 1)
    hidden = f"kernel.perf_event_paranoid is {PARANOID}; 1 allows it"
    assert any(hidden in remark for remark in document["remarks"]) == (PARANOID > 1)
    kinds = [finding["kind"] for finding in document["findings"]]
    assert ("unsampled-kernel" in kinds) == (PARANOID > 1)
    assert named(document["functions"], "system_calls")["total_percent"] > 50


def test_the_program_keeps_its_environment_limits_and_descriptors(plain_user):
    run, _ = plain_user
    script = "ulimit -n; ls /proc/$$/fd; env | grep -c -e INJECTION -e KERNHONE_SPOOL; exit 3"
    done = run("--format=csv", "--", "sh", "-c", script, limits=[(resource.RLIMIT_NOFILE, 4000)])
    assert (done.returncode, done.stderr.split()) == (3, ["4000", "0", "1", "2", "0"])


def test_a_missing_sampler_is_named(plain_user):
    run, folder = plain_user
    (folder / "lib/kernhone/libkernhone-cpu.so").unlink()
    done = run("--", "true")
    assert done.returncode == 125
    assert "libdw" in done.stderr
    assert b"libdw" not in subprocess.check_output(["ldd", PROGRAM])


def test_a_refusal_names_its_cause_and_the_program_does_not_run(kernhone, build, tmp_path):
    done = subprocess.run(
        [build("as_in_container.c"), PROGRAM, "hotspots", "--", "touch", tmp_path / "ran"],
        env=kernhone.environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 125
    assert "kernel.perf_event_paranoid" in done.stderr
    assert "--cap-add PERFMON" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_a_large_real_program(sample):
    document = sample(sys.executable, "-c", "import zlib; zlib.compress(bytes(range(251)) * 99999)")
    assert document["stacks"][0]["frames"][1] == "_start"
    assert named(document["functions"], "deflate")["total_percent"] > 30


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["--frequency", 0, "--", "true"], 2, "--frequency"),
        (["--stack-bytes", 70000, "--", "true"], 2, "--stack-bytes"),
        ([], 2, "nothing to run"),
        (["--", "./absent"], 127, "cannot run ./absent"),
        (["absent.c"], 125, "cannot read absent.c"),
        (["--compiler", "absent-cc", PROGRAMS / "shares.c"], 125, "absent-cc is not installed"),
    ],
)
def test_wrong_use(kernhone, arguments, status, message):
    assert message in kernhone("hotspots", *arguments, status=status).stderr
