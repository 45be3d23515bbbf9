"""What the bridge's tests share. Every peer is one of the test's own, on this machine."""

import contextlib
import socket
import subprocess
import sys
import threading
from pathlib import Path

from harness import PREFIX, ROOT

HERE = Path(__file__).parent
LIBRARIES = PREFIX / "lib" / "kernhone"
REMOTE_RUNNERS = [
    "pipe:model",
    "pipe:model,format=json",
    "grpc:unix:socket",
    "grpc:unix:socket,role=server",
    "grpc:{port}",
    "grpc:{port},role=server",
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def build_episode(program):
    """With AddressSanitizer, so that a leak anywhere in the bridge changes the exit status."""
    flags = ["-fsanitize=address", f"-I{ROOT / 'include'}", f"-L{LIBRARIES}"]
    # The sanitizer's dlopen must know libstdc++, which the runners load later.
    links = [f"-Wl,-rpath,{LIBRARIES},--no-as-needed", "-lkernhone-bridge", "-lstdc++"]
    subprocess.run(["cc", *flags, HERE / "episode.c", "-o", program, *links], check=True)
    return program


def build_sample_model(library, *flags):
    command = ["cc", "-shared", "-fPIC", *flags, HERE / "compiled_model_v1.c", "-o", library]
    subprocess.run(command, check=True)
    return library


def numbers(printed):
    return [float(word) for word in printed.split()]


@contextlib.contextmanager
def beside(work, *arguments):
    """Runs a peer on a thread, and passes on what it raises."""
    faults = []

    def run():
        try:
            work(*arguments)
        except BaseException as fault:
            faults.append(fault)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    yield
    thread.join(30)
    assert not thread.is_alive()
    if faults:
        raise faults[0]


@contextlib.contextmanager
def python_process(source, *arguments):
    """A peer in a process of its own, which prints a line when it is ready."""
    command = [sys.executable, "-uc", f"import sys; sys.path[:0] = {sys.path!r}\n{source}"]
    with subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()
