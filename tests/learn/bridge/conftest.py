import os
import subprocess

import pytest

from harness import PREFIX
from learn.bridge import support

os.environ["KERNHONE_PREFIX"] = str(PREFIX)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=support.REMOTE_RUNNERS)
def remote(request):
    """Each runner that has a peer."""
    return request.param.format(port=support.free_port())


@pytest.fixture(scope="session")
def episode_program(tmp_path_factory):
    return support.build_episode(tmp_path_factory.mktemp("episode") / "episode")


@pytest.fixture
def episode(episode_program):
    """Runs episode.c. It gives the numbers printed, or with `fails` the one line of the error."""

    def run(runner, steps=60, fails=False, **environment):
        done = subprocess.run(
            [episode_program, runner, str(steps)],
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert (done.returncode, done.stderr.count("\n")) == ((3, 1) if fails else (0, 0)), done
        return done.stderr.strip() if fails else support.numbers(done.stdout)

    return run
