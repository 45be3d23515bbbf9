"""Many episodes at once, on this machine or on a Ray cluster.

The trainer draws every episode and remembers every answer, so a worker holds nothing that cannot be
had again: when one is lost, another replays its episode. So where they run changes no model.
"""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from ..bridge.values import Array
from . import programs
from .corpus import Module
from .environment import (
    Episode,
    Game,
    Observation,
    Table,
    draw_episode,
    first_observation,
    spaces_of,
)
from .programs import TrainingError

MOST_LOSSES_IN_A_ROW = 5
Result = TypeVar("Result")


class Seat(Protocol):
    def begin(self, episode: Episode) -> Observation | str: ...
    def answer(self, action: int) -> tuple[Observation, float, bool]: ...
    def close(self) -> None: ...


def join_cluster(address: str) -> None:
    try:
        import ray
    except ImportError as fault:
        raise TrainingError("--ray needs Ray: `pip install ray`") from fault
    variables = {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "KERNHONE_PROGRAM": str(programs.kernhone()),
    }
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address, runtime_env={"env_vars": variables}, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as fault:
        raise TrainingError(f"cannot join the Ray cluster at {address}: {fault}") from fault


class RemoteTable:
    """A table in the cluster that this process has joined. Numbers go round the nodes."""

    def __init__(self, game: Game, number: int) -> None:
        self._game, self._number = game, number
        self._actor = self._hire()
        self._episode: Episode | None = None
        self._actions: list[int] = []

    def begin(self, episode: Episode) -> Observation | str:
        self._episode, self._actions = None, []
        begun: Observation | str = self._call("begin", episode)
        self._episode = episode
        return begun

    def answer(self, action: int) -> tuple[Observation, float, bool]:
        answered: tuple[Observation, float, bool] = self._call("answer", action)
        self._actions.append(action)
        return answered

    def close(self) -> None:
        import ray

        ray.wait([self._actor.close.remote()], timeout=10)

    def _hire(self) -> Any:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        alive = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if not alive:
            raise TrainingError("the cluster has no node with a processor left")
        node = sorted(node["NodeID"] for node in alive)[self._number % len(alive)]
        # With no claim on a processor, a lost node's work always finds room on the others. Ray
        # places such an actor at random unless its affinity is hard.
        place = NodeAffinitySchedulingStrategy(node, soft=False)
        return ray.remote(Table).options(num_cpus=0, scheduling_strategy=place).remote(self._game)

    def _call(self, method: str, argument: object) -> Any:
        import ray

        for loss in range(MOST_LOSSES_IN_A_ROW):
            try:
                if loss and self._episode:
                    ray.get(self._actor.begin.remote(self._episode))
                    ray.get([self._actor.answer.remote(action) for action in self._actions])
                return ray.get(getattr(self._actor, method).remote(argument))
            except ray.exceptions.RayTaskError as fault:
                raise TrainingError(f"on a node of the cluster: {fault.cause}") from fault
            except ray.exceptions.RayError as fault:
                reason = str(fault)
                print("kernhone: a worker was lost; another takes over", file=sys.stderr)
                ray.kill(self._actor)
                self._actor = self._hire()
        raise TrainingError(f"{MOST_LOSSES_IN_A_ROW} workers in a row were lost: {reason}")


class Tables(VecEnv):
    """The seats, as one of Stable-Baselines3's vectors of environments."""

    def __init__(self, game: Game, modules: Sequence[Module], seats: Sequence[Seat]) -> None:
        self._game, self._modules, self._seats = game, modules, seats
        self._threads = ThreadPoolExecutor(len(seats))
        self._actions: list[int] = []
        self._returns = [0.0] * len(seats)
        self.reseed(0)
        super().__init__(len(seats), *spaces_of(self._begin(0)))

    def reseed(self, *seed: int) -> None:
        self._randoms = [np.random.default_rng([*seed, at]) for at in range(len(self._seats))]

    def reset(self) -> Observation:
        return _stack(self._at_each_seat(self._begin))

    def step_async(self, actions: Array) -> None:
        self._actions = actions.tolist()

    def step_wait(self) -> tuple[Observation, Array, Array, list[dict[str, Any]]]:
        observations, rewards, ends, infos = zip(*self._at_each_seat(self._step), strict=True)
        return _stack(observations), np.array(rewards, np.float32), np.array(ends), list(infos)

    def close(self) -> None:
        self._threads.shutdown()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name != "render_mode":
            raise AttributeError(attr_name)
        return [None] * len(self._seats)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(attr_name)

    def env_method(self, method_name: str, *arguments: Any, **options: Any) -> list[Any]:
        raise AttributeError(method_name)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * len(self._seats)

    def _at_each_seat(self, work: Callable[[int], Result]) -> list[Result]:
        return list(self._threads.map(work, range(len(self._seats))))

    def _begin(self, at: int) -> Observation:
        self._returns[at] = 0
        return first_observation(
            lambda: self._seats[at].begin(
                draw_episode(self._game, self._modules, self._randoms[at])
            )
        )

    def _step(self, at: int) -> tuple[Observation, float, bool, dict[str, Any]]:
        observation, reward, is_over = self._seats[at].answer(self._actions[at])
        self._returns[at] += reward
        if not is_over:
            return observation, reward, False, {}
        info = {"terminal_observation": observation, "return": self._returns[at]}
        return self._begin(at), reward, True, info


def _stack(observations: Sequence[Observation]) -> Observation:
    return {name: np.stack([each[name] for each in observations]) for name in observations[0]}
