"""Each mistake gives one message that names it, and the documented exit status."""

import shutil
import subprocess

import pytest

from harness import PREFIX, check_schema


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("memroy", 2, "Did you mean memory?"),
        ("memory", 2, "nothing to run"),
        ("memory --kernal x -- true", 2, "Did you mean --kernel?"),
        ("memory --kernel -- true", 2, "--kernel needs a value"),
        ("memory --kernel a(b -- true", 2, "missing closing parenthesis\n    a(b\n       ^"),
        ("memory --launches 1-3 -- true", 2, "\n    1-3\n     ^"),
        ("memory --format yaml -- true", 2, "not 'yaml'"),
        ("memory --top -1 -- true", 2, "--top takes a whole number"),
        ("memory --timeout nan -- true", 2, "--timeout takes a number"),
        ("memory --arch sm_13 bad.cu", 2, "there is no chip sm_13"),
        ("memory --arch gfx942 bad.cu", 2, "is a chip of AMD"),
        ("memory notes.txt", 2, "kernhone memory -- notes.txt"),
        ("memory --output bad.cu bad.cu", 2, "would overwrite bad.cu"),
        ("memory --save notes.txt -- true", 2, "would overwrite notes.txt"),
        ("memory --output absent/x.json -- true", 125, "cannot write absent/x.json"),
        ("memory -- ./absent", 127, "cannot run ./absent: No such file"),
        ("memory -- absent", 127, "not in PATH"),
        ("memory -- ./notes.txt", 126, "not executable"),
        ("memory -- ./bad.cu", 126, "name it before --"),
        ("memory -- true", 125, "true launched no kernel"),
        ("memory -- false", 1, "the program exited with 1"),
        ("memory --device emulator bad.cu", 125, "bad.cu"),
        ("report absent.run", 125, "cannot open absent.run"),
        ("report notes.txt", 125, "is not a run file"),
        ("report 20200101-000000-0000", 125, "there is no run"),
        ("report --compare a b c", 2, "two runs"),
    ],
)
def test_a_mistake_is_named(kernhone, line, status, message):
    files = {"notes.txt": "my notes\n", "bad.cu": "__global__ void k() { undeclared(); }\n"}
    for name, text in files.items():
        (kernhone.folder / name).write_text(text)
    done = kernhone(*line.split(), status=status)
    assert done.stdout == ""
    assert done.stderr.count("kernhone: ") == 1
    assert message in done.stderr[done.stderr.index("kernhone: ") :]
    assert {path.name: path.read_text() for path in kernhone.folder.iterdir()} == files


def test_a_collector_that_cannot_load_is_named(kernhone):
    (kernhone.folder / "bin").mkdir()
    (kernhone.folder / "lib/kernhone").mkdir(parents=True)
    program = shutil.copy(PREFIX / "bin/kernhone", kernhone.folder / "bin")
    (kernhone.folder / "lib/kernhone/libkernhone-nvidia.so").write_text("cut short")
    done = subprocess.run(
        [program, "memory", "--", "true"], env=kernhone.environment, capture_output=True, text=True
    )
    assert done.returncode == 125
    assert done.stderr.startswith("kernhone: the NVIDIA collector cannot load: ")
    assert done.stderr.count("\n") == 1


def test_a_full_disk_under_the_report_is_an_error(kernhone):
    done = kernhone("devices", "--output", "/dev/full", status=125)
    assert done.stderr == "kernhone: cannot write /dev/full: No space left on device\n"


def test_devices_and_doctor_describe_the_machine(kernhone):
    devices, doctor = kernhone.json("devices"), kernhone.json("doctor")
    chips = {chip["arch"]: chip for chip in devices["emulated"]}
    assert (chips["gfx942"]["wave_size"], chips["gfx942"]["transaction_bytes"]) == (64, 128)
    works = {check["name"]: check["works"] for check in doctor["checks"]}
    assert works["nvidia-collector"]
    assert works["nvidia-gpu"] == any(gpu["vendor"] == "nvidia" for gpu in devices["devices"])
    check_schema(devices)
    check_schema(doctor)


def test_all_help_fits_the_terminal(kernhone):
    overview = kernhone("--help").stdout
    names = [line.split()[0] for line in overview.splitlines() if line[:3].strip()[:1].islower()]
    pages = [kernhone("help", name).stdout for name in names if name != "kernhone"]
    pages += [overview, kernhone("doctor").stdout, kernhone("devices").stdout]
    assert len(pages) > 7
    assert max(len(line) for page in pages for line in page.splitlines()) <= 100
