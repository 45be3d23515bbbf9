"""One training run: its progress, checkpoints and result."""

import contextlib
import io
import os
import pickle
import signal
import statistics
import sys
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed

from .corpus import Module
from .environment import Table
from .learner import Learner, Subject
from .programs import TrainingError
from .tables import RemoteTable, Seat, Tables, join_cluster

CHECKPOINT_VERSION = 1


@dataclass(frozen=True)
class Settings:
    output: Path
    steps: int = 30_000
    seed: int = 1
    jobs: int = 1
    ray: str | None = None
    resume: bool = False
    checkpoint_steps: int = 1000

    @property
    def checkpoint(self) -> Path:
        return self.output.with_name(self.output.name + ".checkpoint")


def _replace(path: Path, contents: bytes) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_bytes(contents)
        temporary.replace(path)
    except OSError as fault:
        temporary.unlink(missing_ok=True)
        raise TrainingError(f"cannot write {path}: {fault.strerror}") from fault


def _save(learner: Learner, subject: Subject, settings: Settings) -> None:
    contents = io.BytesIO()
    head = {"version": CHECKPOINT_VERSION, "subject": subject.name}
    torch.save(head | learner.snapshot(), contents)
    _replace(settings.checkpoint, contents.getvalue())
    _replace(settings.output, learner.to_onnx())


def _restore(learner: Learner, subject: Subject, path: Path) -> None:
    try:
        snapshot = torch.load(path, weights_only=True)
        if (snapshot["version"], snapshot["subject"]) != (CHECKPOINT_VERSION, subject.name):
            raise TrainingError(f"{path} is for another policy, or from another Kernhone")
        learner.restore(snapshot)
    except (OSError, EOFError, KeyError, RuntimeError, ValueError, pickle.PickleError) as fault:
        raise TrainingError(
            f"cannot resume from {path}: it is damaged, or was made for other actions"
        ) from fault


class Watcher(BaseCallback):
    """Reports and saves at each checkpoint, and turns a signal into an orderly stop."""

    def __init__(self, subject: Subject, settings: Settings, first_step: int) -> None:
        super().__init__()
        self.signal = 0
        self._subject, self._settings = subject, settings
        self._returns: deque[float] = deque(maxlen=200)
        self._first_step = self._saved_step = first_step
        self._started = time.monotonic()

    def stop(self, number: int, _: object) -> None:
        self.signal = number

    def _on_step(self) -> bool:
        self._returns.extend(info["return"] for info in self.locals["infos"] if "return" in info)
        return not self.signal

    def _on_rollout_start(self) -> None:
        steps = self.model.num_timesteps
        if steps - self._saved_step >= self._settings.checkpoint_steps:
            self.checkpoint()

    def checkpoint(self) -> None:
        steps = self._saved_step = self.model.num_timesteps
        _save(self.model, self._subject, self._settings)
        rate = (steps - self._first_step) / (time.monotonic() - self._started)
        mean = f"{statistics.mean(self._returns):.2f}" if self._returns else "unknown"
        print(
            f"step {steps} of {self._settings.steps}: mean return {mean}, exploring "
            f"{self.model.exploration_rate:.0%}, {rate:.0f} steps/s",
            file=sys.stderr,
            flush=True,
        )


def check_checkpoint(settings: Settings) -> None:
    """Refuses a run that would lose another's work, or that has nothing to resume."""
    if settings.resume and not settings.checkpoint.exists():
        raise TrainingError(f"there is no {settings.checkpoint} to resume from")
    if settings.checkpoint.exists() and not settings.resume:
        raise TrainingError(
            f"{settings.checkpoint} holds an earlier run. Add --resume, or remove that file"
        )


def train(subject: Subject, modules: Sequence[Module], settings: Settings) -> int:
    """Writes the model and a checkpoint beside it. Gives the signal that cut it short, or 0."""
    check_checkpoint(settings)
    torch.set_num_threads(1)  # the compilers need the cores, and sums keep their order
    if settings.ray:
        join_cluster(settings.ray)
    with contextlib.ExitStack() as stack:
        seats: list[Seat] = []
        for at in range(settings.jobs):
            seats.append(RemoteTable(subject.game, at) if settings.ray else Table(subject.game))
            stack.callback(seats[-1].close)
        tables = stack.enter_context(contextlib.closing(Tables(subject.game, modules, seats)))
        learner = Learner(subject, tables, settings.steps, settings.seed)
        learner.set_logger(Logger(None, []))
        if settings.resume:
            _restore(learner, subject, settings.checkpoint)
        done = learner.num_timesteps
        tables.reseed(settings.seed, done)
        set_random_seed((settings.seed + done) % 2**32)

        watcher = Watcher(subject, settings, done)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.signal(number, watcher.stop))
        learner.learn(max(settings.steps - done, 0), watcher, reset_num_timesteps=False)
        watcher.checkpoint()
        return watcher.signal
