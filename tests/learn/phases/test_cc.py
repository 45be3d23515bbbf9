"""`kernhone cc -Oz` as a drop-in for clang."""

import json
import re
import subprocess
import sys

import pytest

from harness import PREFIX, PROGRAM, ROOT
from kernhone.bridge import Peer
from learn.phases.support import (
    LEDGER,
    PLUGIN,
    PROGRAMS,
    code,
    footprint,
    global_symbols,
    in_order,
    output,
    run,
    sections,
)

REPORT = ("-Xclang", "-mllvm", "-Xclang", "-kernhone-report=report.json")
FEW = "-fkernhone-budget=2"
OUTLINERS = in_order("outline-ir", "outline-machine-all")


@pytest.fixture(scope="module")
def ledger_output(tmp_path_factory):
    program = tmp_path_factory.mktemp("ledger") / "ledger"
    output("gcc", LEDGER, "-o", program)
    return output(program)


def both(kernhone, *flags, ours=()):
    """Compiles with clang and with Kernhone, and gives the two objects."""
    output("clang-22", *flags, "-c", "-o", "plain.o", folder=kernhone.folder)
    assert kernhone("cc", *ours, *flags, "-c", "-o", "ours.o").stderr == ""
    return kernhone.folder / "plain.o", kernhone.folder / "ours.o"


def report(kernhone):
    return json.loads((kernhone.folder / "report.json").read_text())


def assert_smaller(plain, ours):
    assert footprint(ours)[0] < footprint(plain)[0]
    assert sum(footprint(ours)) <= sum(footprint(plain))
    assert global_symbols(ours) == global_symbols(plain)


@pytest.mark.parametrize("level", ["-Oz", "-Os"])
def test_it_is_smaller_and_right(kernhone, level, ledger_output):
    plain, ours = both(kernhone, level, LEDGER, ours=REPORT)
    assert_smaller(plain, ours)
    for key, path in (("plain", plain), ("best", ours)):
        measure = report(kernhone)[key]
        assert (measure["bytes"], measure["unwind_bytes"]) == footprint(path)
    assert len(report(kernhone)["candidates"]) == 15
    assert kernhone("cc", level, "-Werror", "ours.o", "-o", "ledger").stderr == ""
    assert output(kernhone.folder / "ledger") == ledger_output


@pytest.mark.parametrize(
    ("target", "emulator"),
    [("aarch64-none-elf", "qemu-aarch64"), ("thumbv7em-none-eabi", "qemu-arm")],
)
def test_it_compiles_for_arm(kernhone, target, emulator, ledger_output):
    plain, ours = both(kernhone, "-Oz", f"--target={target}", "-DBARE", LEDGER)
    assert_smaller(plain, ours)
    output("ld.lld-22", ours, "-o", kernhone.folder / "ledger")
    assert output(emulator, kernhone.folder / "ledger") == ledger_output


def test_exceptions_pass_through_outlined_code(kernhone):
    runner = f"pipe:{kernhone.folder}/policy"
    with Peer(runner).serve(OUTLINERS):
        flags = (f"-fkernhone-model=phases={runner}", "-fkernhone-budget=6")
        objects = both(kernhone, "-Oz", PROGRAMS / "throwing.cpp", ours=flags)
    assert_smaller(*objects)
    for path in objects:
        output(PREFIX / "bin/kernhone-c++", path, "-o", path.with_suffix(""))
    assert output(objects[1].with_suffix("")) == output(objects[0].with_suffix("")) != ""


def test_debug_information_is_kept_and_changes_no_code(kernhone):
    _, ours = both(kernhone, "-Oz", "-g", LEDGER)
    kernhone("cc", "-Oz", LEDGER, "-c", "-o", "bare.o")
    assert code(ours) == code(kernhone.folder / "bare.o")
    output("llvm-dwarfdump-22", "--verify", ours)
    line = LEDGER.read_text().splitlines().index("uint32_t spread(int count) {") + 1
    assert output("llvm-addr2line-22", "-e", ours, "spread").endswith(f"ledger.c:{line}\n")
    # Every function, outlined or not, can be unwound.
    functions = re.findall(r" F \.text\s+(\w+)", output("llvm-objdump-22", "-t", ours))
    ranges = re.findall(
        r"FDE .* pc=(\w+)\.\.\.(\w+)", output("llvm-dwarfdump-22", "--eh-frame", ours)
    )
    assert sorted(int(size, 16) for size in functions) == sorted(
        int(end, 16) - int(start, 16) for start, end in ranges
    )


@pytest.mark.parametrize(
    "source",
    [
        "int f(void) { return missing; }",
        "int f(void) { int unused; return 1; }",
        'void f(void) { __asm__("no such instruction"); }',
        '__attribute__((warning("slow"))) void g(void); void f(void) { g(); }',
        '__attribute__((error("banned"))) void g(void); void f(void) { g(); }',
        "",
    ],
)
def test_diagnostics_and_status_are_clangs(kernhone, source):
    (kernhone.folder / "a.c").write_text(source)
    flags = ("-Oz", "-Wall", "-c", "a.c")
    plain = run("clang-22", *flags, folder=kernhone.folder)
    for _ in ("first", "cached"):
        (kernhone.folder / "a.o").unlink(missing_ok=True)
        ours = kernhone("cc", FEW, *flags, status=plain.returncode)
        assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)
        assert (kernhone.folder / "a.o").exists() == (plain.returncode == 0)


@pytest.mark.parametrize(
    ("flags", "ours"),
    [
        (("-Oz", "-E"), ()),
        (("-Oz", "-c", "-flto"), ()),
        (("-Oz", "-c", "-g", "-gsplit-dwarf"), ()),
        (("-Oz", "-c", "--target=arm64-apple-macos", "-ffreestanding"), ()),
        (("-Oz", "-O2", "-c"), ()),
        (("-O0", "-c"), ("-fkernhone=phases",)),
        (("-Oz", "-c"), ("-fkernhone-budget=0",)),
    ],
)
def test_where_it_steps_aside_the_output_is_clangs(kernhone, flags, ours):
    output("clang-22", *flags, LEDGER, "-o", "out", folder=kernhone.folder)
    plain = (kernhone.folder / "out").read_bytes()
    kernhone("cc", *ours, *flags, LEDGER, "-o", "out")
    assert (kernhone.folder / "out").read_bytes() == plain


def test_other_ways_to_ask_give_the_same_code(kernhone):
    (kernhone.folder / "flags").write_bytes(b"\xef\xbb\xbf-O2\r\n'-Oz'\r\n")
    kernhone("cc", FEW, "-Oz", "-c", LEDGER, "-o", "0.o")
    kernhone("cc", FEW, "@flags", "-c", LEDGER, "-o", "1.o")
    kernhone("cc", FEW, "-fkernhone=phases", "-c", LEDGER, "-o", "2.o")
    kernhone("cc", FEW, "-Oz", "-S", LEDGER, "-o", "3.s")
    assemble = ("-Oz", "-c", "3.s")
    assert (
        run("clang-22", *assemble, folder=kernhone.folder).stderr
        == kernhone("cc", FEW, *assemble).stderr
    )
    stock = ("clang-22", "-Oz", f"-fpass-plugin={PLUGIN}", "-mllvm", "-kernhone-budget=2")
    output(*stock, "-c", LEDGER, "-o", "4.o", folder=kernhone.folder, env=kernhone.environment)
    assert len({code(kernhone.folder / f"{at}.o") for at in range(5)}) == 1


def test_the_same_input_gives_the_same_bytes_whatever_the_cache_holds(kernhone, tmp_path):
    def build(cache):
        flags = ("-Oz", "-fkernhone-budget=4", *REPORT, "-c", LEDGER, "-o", "a.o")
        kernhone("cc", *flags, environment={"XDG_CACHE_HOME": str(cache)})
        return (tmp_path / "a.o").read_bytes(), report(kernhone)["cached"]

    first, was_cached = build(tmp_path / "cache")
    assert not was_cached
    assert build(tmp_path / "cache") == (first, True)
    (entry,) = (tmp_path / "cache/kernhone/phases").glob("*/*")
    entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    assert build(tmp_path / "cache") == (first, False)
    assert build(tmp_path / "a.o/unwritable") == (first, False)


def test_the_cache_tells_flags_and_sources_apart(kernhone):
    for flags in (("-DN=1",), ("-DN=2",), ("-DN=2", "-ffunction-sections")):
        (kernhone.folder / "a.c").write_text("int main(void) { return N; }")
        kernhone("cc", "-Oz", FEW, *flags, *REPORT, "a.c")
        assert not report(kernhone)["cached"]
        assert run(kernhone.folder / "a.out").returncode == int(flags[0][-1])


@pytest.mark.unsanitized
def test_a_sanitizer_still_catches(kernhone):
    overflow = "static void print(const char *text, long length) {\n    write(1, text,"
    source = LEDGER.read_text().replace(overflow, overflow.replace("1,", "text[length],"))
    (kernhone.folder / "a.c").write_text(source.replace("digits, 9", "digits, 9 + !checksum"))
    kernhone("cc", "-Oz", "-fsanitize=address", "-fkernhone-budget=3", *REPORT, "a.c")
    assert report(kernhone)["smaller_percent"] > 0
    assert "stack-buffer-overflow" in run(kernhone.folder / "a.out").stderr


def test_side_files_describe_the_result(kernhone):
    flags = ("-Oz", "-MD", "-MP", "-fstack-usage", "-c", LEDGER, "-o", "a.o")
    output("clang-22", *flags, folder=kernhone.folder)
    rules = (kernhone.folder / "a.d").read_text()
    (kernhone.folder / "a.d").unlink()
    kernhone("cc", *flags)
    assert (kernhone.folder / "a.d").read_text() == rules
    listed = re.findall(r":(\w+)\t\d+\t", (kernhone.folder / "a.su").read_text())
    symbols = output("llvm-nm-22", kernhone.folder / "a.o")
    assert sorted(listed) == sorted(re.findall(r" [tT] (\w+)", symbols))


@pytest.mark.parametrize(
    ("prefix", "flags", "outlined"),
    [
        ("", (), {"outline-ir", "outline-machine-all"}),
        ("", ("-mllvm", "-enable-machine-outliner=never"), {"outline-ir"}),
        ('__attribute__((section(".ram"))) void in_ram(void) {}\n', (), set()),
        ("void *caller(void) { return __builtin_return_address(0); }\n", (), set()),
    ],
)
def test_code_is_outlined_only_where_it_may_be(kernhone, prefix, flags, outlined):
    (kernhone.folder / "a.c").write_text(prefix + LEDGER.read_text())
    runner = f"pipe:{kernhone.folder}/policy"
    with Peer(runner).serve(OUTLINERS):
        kernhone(
            "cc", "-Oz", FEW, f"-fkernhone-model=phases={runner}", *flags, *REPORT, "-c", "a.c"
        )
    tried = {candidate["action"] for candidate in report(kernhone)["candidates"]}
    assert {action for action in tried if action.startswith("outline")} == outlined


def test_at_o2_it_is_no_larger_and_keeps_the_sections(kernhone):
    flags = ("-O2", "-ffunction-sections", LEDGER)
    plain, ours = both(kernhone, *flags, ours=("-fkernhone=phases", "-fkernhone-budget=5", *REPORT))
    assert (report(kernhone)["goal"], report(kernhone)["level"]) == ("balanced", "O2")
    assert footprint(ours)[0] <= footprint(plain)[0]
    assert {name for name, _ in sections(ours)} >= {".text.deposit", ".text.spread"}


def test_make_and_cmake_build_with_it(kernhone, ledger_output):
    folder, environment = kernhone.folder, kernhone.environment
    make = ("make", f"CC={PROGRAM} cc", f"CFLAGS=-Oz {FEW}", f"VPATH={PROGRAMS}", "ledger")
    output(*make, folder=folder, env=environment)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(p C)\nadd_executable(ledger {LEDGER})\n"
    )
    cmake = ("cmake", "-GNinja", "-Bbuild", "-DCMAKE_BUILD_TYPE=MinSizeRel")
    output(*cmake, f"-DCMAKE_C_COMPILER={PROGRAM}-cc", folder=folder, env=environment)
    output("cmake", "--build", "build", folder=folder, env=environment)
    assert output(folder / "ledger") == output(folder / "build/ledger") == ledger_output
    output("clang-22", "-Os", "-c", LEDGER, folder=folder)
    assert_smaller(folder / "ledger.o", next(folder.glob("build/**/ledger.c.o")))


@pytest.mark.parametrize(
    ("flag", "status", "message"),
    [
        ("-fkernhone-budget=-1", 2, "takes a count from 0 to 10000, not '-1'"),
        ("-fkernhone-budget=10001", 2, "takes a count from 0 to 10000"),
        ("-fkernhone-goal=small", 2, "takes size, balanced or speed"),
        ("-fkernhone-model=a.onnx", 2, "takes POLICY=RUNNER"),
        ("-fkernhone-model=phases=absent.onnx", 1, "absent.onnx: cannot read the model"),
        ("-fkernhone-model=phases=pipe:nobody,timeout=0.1", 1, "pipe:nobody"),
    ],
)
def test_a_wrong_flag_or_model_is_named(kernhone, flag, status, message):
    assert message in kernhone("cc", "-Oz", flag, "-c", LEDGER, status=status).stderr
    assert not (kernhone.folder / "ledger.o").exists()


def test_a_model_that_dies_is_an_error(kernhone):
    runner = f"pipe:{kernhone.folder}/policy"
    command = [PROGRAM, "cc", "-Oz", f"-fkernhone-model=phases={runner}", "-c", LEDGER]
    with Peer(runner) as peer:
        compiler = subprocess.Popen(command, cwd=kernhone.folder, stderr=subprocess.PIPE, text=True)
        peer.accept(compiler).close()
        assert "error: kernhone phases: pipe:" in compiler.communicate(timeout=60)[1]
    assert compiler.returncode == 1


@pytest.mark.unsanitized
def test_a_pass_that_crashes_inside_clang_costs_only_its_candidate(kernhone):
    # LLVM 22's jump threading crashes on this program, under one of the policy's choices.
    output("csmith", "--seed", "506", "-o", "p.c", folder=kernhone.folder)
    flags = ("-Xclang", "-mllvm", "-Xclang", "-kernhone-report=report.json")
    assert kernhone("cc", "-Oz", "-w", "-I/usr/include/csmith", *flags, "-c", "p.c").stderr == ""
    report = json.loads((kernhone.folder / "report.json").read_text())
    assert "it crashed" in [each.get("reason") for each in report["candidates"]]
    assert footprint(kernhone.folder / "p.o")[0] == report["best"]["bytes"]


def test_random_programs_keep_their_checksums():
    script = (sys.executable, ROOT / "bench/phases_csmith.py", f"--prefix={PREFIX}")
    assert "3 programs, 0 wrong" in output(*script, "--programs=3", "--functions=2")
