"""Kills, full disks, odd folders and company: a run is kept, or the error says why not."""

import json
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import programs
from harness import PROGRAM, Kernhone
from workshop import is_running, wait_until

# It says how many launches have ended, after each one. So at least that many were flushed.
COUNTING = """\
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <unistd.h>
__global__ void fill(float *out, int step) { out[threadIdx.x * step] = 1; }
int main(int count, char **words) {
    float *out;
    printf("%d\\n", getpid()), fflush(stdout);
    cudaMalloc(&out, 1 << 20);
    for (int at = 1; at <= atoi(words[1]); at++) {
        fill<<<1, 32>>>(out, at % 8);
        if (cudaDeviceSynchronize()) return 1;
        printf("%d\\n", at), fflush(stdout);
    }
}
"""


@pytest.fixture(scope="module")
def counting(tmp_path_factory):
    return programs.build(tmp_path_factory.mktemp("counting"), COUNTING, "-O1")


@pytest.fixture
def kernhone(tmp_path):
    """With a cache and a temporary folder of its own, to look into."""
    for name in ("cache", "temporary", "work"):
        (tmp_path / name).mkdir()
    kernhone = Kernhone(tmp_path / "cache", tmp_path / "work")
    kernhone.environment["TMPDIR"] = str(tmp_path / "temporary")
    return kernhone


def launches(report):
    return sum(kernel["launches"] for kernel in report["kernels"])


def leftovers(kernhone):
    """All but the finished runs and the user's own files."""
    names = [path.name for path in kernhone.folder.parent.rglob("*") if path.is_file()]
    return [name for name in names if not name.endswith((".run", ".json"))]


@pytest.mark.parametrize("victim", ["program", "kernhone"])
def test_a_kill_at_any_moment_leaves_all_that_was_flushed(kernhone, counting, victim):
    draw = random.Random(victim)
    for _ in range(100):
        line = ("memory", "--save=kept.run", "--output=out.json", "--format=json", "--")
        with kernhone.start(*line, counting, 10**9) as process:
            program = int(process.stdout.readline())
            time.sleep(draw.uniform(0, 0.03))
            os.kill(process.pid if victim == "kernhone" else program, signal.SIGKILL)
            if victim == "kernhone":
                process.wait()
                assert is_running(program)
                os.kill(program, signal.SIGKILL)
            ended = process.stdout.read().count("\n")
            assert process.wait() in (-signal.SIGKILL, 128 + signal.SIGKILL)
        report = kernhone.json("report", "kept.run")
        assert report["partial"] and ended <= launches(report) <= ended + 1
    assert leftovers(kernhone) == []


def test_a_kill_while_it_starts_or_writes_loses_nothing(kernhone, counting):
    started = time.monotonic()
    kernhone("memory", "--output=out.json", "--", counting, 2000)
    whole, draw = time.monotonic() - started, random.Random(1)
    for _ in range(50):
        (kernhone.folder / "kept.run").unlink(missing_ok=True)
        with kernhone.start(
            "memory", "--save=kept.run", "--output=out.json", "--", counting, 2000
        ) as process:
            time.sleep(draw.uniform(0, whole))
            process.kill()
            ended = max(process.stdout.read().count("\n") - 1, 0)
        assert (kernhone.folder / "out.json").read_text().endswith("}\n")
        if ended or (kernhone.folder / "kept.run").exists():
            report = kernhone.json("report", "kept.run")
            assert launches(report) == ended
            assert report["partial"] or report["program_exit"] == 0
    # Each later run clears away what an earlier one left, once it cannot be one that is starting.
    for spool in kernhone.folder.parent.glob("cache/kernhone/runs/*.spool"):
        if (spool / "start.run").exists():
            kernhone("report", spool.stem)
        elif spool.exists():
            os.utime(spool, (0, 0))
    kernhone("memory", "--", counting, 1)
    assert leftovers(kernhone) == []
    assert not list(kernhone.folder.parent.glob("cache/kernhone/runs/*.spool"))


def on_small_disk(kernhone, options, script, *words):
    """Runs a script in which the cache is a file system of its own."""
    apart = ("unshare", "--mount", *(("--map-root-user",) if os.geteuid() else ()))
    mount = f'mount -t tmpfs -o {options} none "$XDG_CACHE_HOME"'
    if subprocess.run([*apart, "sh", "-c", mount], env=kernhone.environment).returncode:
        pytest.skip("needs a mount namespace")
    command = (*apart, "sh", "-c", f"{mount}; {script}", PROGRAM, *words)
    return programs.run(kernhone.folder, *command, status=None, **kernhone.environment)


def test_a_disk_that_fills_up_spares_the_program_and_keeps_the_start(kernhone, counting):
    script = """"$0" memory -- "$1" 20000 > counted; echo status $? >&2
        mount -o remount,size=64m "$XDG_CACHE_HOME"; "$0" report --output out.json"""
    said = on_small_disk(kernhone, "size=512k", script, counting).stderr
    assert (kernhone.folder / "counted").read_text().split()[20000] == "20000"
    assert "status 125" in said and "Nothing is lost: try `kernhone report" in said
    report = json.loads((kernhone.folder / "out.json").read_text())
    assert report["partial"] and 1000 < launches(report) < 20000
    assert "No space left on device" in report["partial_reasons"][0]


@pytest.mark.parametrize(
    ("options", "cause"), [("ro", "Read-only file system"), ("size=4k", "full")]
)
def test_a_cache_that_cannot_be_written_is_named_before_the_program_runs(
    kernhone, counting, options, cause
):
    done = on_small_disk(kernhone, options, '"$0" memory -- "$1" 1', counting)
    assert (done.returncode, done.stdout) == (125, "")
    assert cause in done.stderr and str(kernhone.folder.parent / "cache") in done.stderr


def test_folders_may_have_any_name(tmp_path):
    folder = tmp_path / "моя папка 日本語 'a' $b"
    folder.mkdir()
    (folder / "ядро 1.cu").write_text(COUNTING)
    kernhone = Kernhone(folder / "кэш", folder)
    report = kernhone.json("memory", "--save=結果 1.run", "ядро 1.cu", "--", 3)
    assert (launches(report), report["findings"][0]["file"].endswith("ядро 1.cu")) == (3, True)
    assert kernhone.json("report", "結果 1.run") == report


def test_kernhones_at_once_keep_their_runs_apart(kernhone):
    (kernhone.folder / "counting.cu").write_text(COUNTING)
    with ThreadPoolExecutor(6) as pool:
        reports = list(
            pool.map(lambda n: kernhone.json("memory", "counting.cu", "--", n), range(1, 7))
        )
    again = [kernhone.json("report", report["run_id"]) for report in reports]
    assert again == reports and list(map(launches, reports)) == [1, 2, 3, 4, 5, 6]


def test_a_helper_that_outlives_the_program_is_not_waited_for(kernhone, counting):
    script = 'sleep 600 > /dev/null 2>&1 & echo $! > helper.json; exec "$0" 2'
    assert launches(kernhone.json("memory", "--", "sh", "-c", script, counting, timeout=60)) == 2
    helper = int((kernhone.folder / "helper.json").read_text())
    assert is_running(helper)
    os.kill(helper, signal.SIGKILL)
    wait_until(lambda: not is_running(helper))
