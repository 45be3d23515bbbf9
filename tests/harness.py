"""Runs the built program as a user would. KERNHONE_PREFIX names the tree to test."""

import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(os.environ.get("KERNHONE_PREFIX", ROOT / "build")).resolve()
PROGRAM = PREFIX / "bin" / "kernhone"


@functools.cache
def gpu_present():
    if not shutil.which("nvidia-smi"):
        return False
    return b"GPU 0" in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout


def nvidia_tool(name):
    """From the toolkit, else from the wheels."""
    return shutil.which(name) or Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin", name)


@functools.cache
def validator_for(command):
    import jsonschema
    import referencing

    schemas = {path.name: json.loads(path.read_text()) for path in ROOT.glob("docs/schema/*.json")}
    registry = referencing.Registry().with_contents(schemas.items())
    return jsonschema.Draft202012Validator(schemas[f"{command}.schema.json"], registry=registry)


def check_schema(document):
    validator_for(document["command"]).validate(document)


class Kernhone:
    def __init__(self, cache_home, folder):
        self.folder = folder
        self.environment = {**os.environ, "XDG_CACHE_HOME": str(cache_home)}

    def __call__(self, *arguments, status=0, environment=None, timeout=300):
        """Gives the finished process, having checked its exit status unless that is None."""
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)],
            cwd=self.folder,
            env={**self.environment, **(environment or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert status in (None, done.returncode), (
            f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
        )
        return done

    @contextlib.contextmanager
    def start(self, *arguments):
        """Gives the running process, and afterwards kills it with all that it started."""
        with subprocess.Popen(
            [PROGRAM, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def json(self, command, *arguments, **options):
        """Gives the command's JSON document."""
        return json.loads(self(command, "--format", "json", *arguments, **options).stdout)
