"""A compiler as a Gymnasium environment.

An episode is one run of the real compiler on one module, with the trainer as its model at the other
end of a `pipe:` bridge. So a policy is trained on exactly what it will later be asked.
"""

import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ..bridge import BridgeError, Peer
from ..bridge.values import Array, Conversation, Features
from .corpus import Module
from .programs import TrainingError

Observation = dict[str, Array]
Step = tuple[Observation, float, bool, bool, dict[str, Any]]

PATIENCE_SECONDS = 3600  # the compiler has time limits of its own
MOST_EMPTY_EPISODES = 50


@dataclass(frozen=True)
class Game:
    """How a compiler asks its questions.

    Every question has the same features, of the same shapes. Among them are `allowed`, a flag for
    each action, and `reward`, which the last answer earned and which is not observed.
    """

    #: From the module's file, the runner's string and the variant.
    command: Callable[[Path, str, str], list[str]]
    #: An episode plays one of these, such as a goal. To have one played more often, repeat it.
    variants: tuple[str, ...]
    #: The episode ends after this many answers, or when the compiler has no more questions.
    length: int


@dataclass(frozen=True)
class Episode:
    module: Module
    variant: str


def draw_episode(game: Game, modules: Sequence[Module], random: np.random.Generator) -> Episode:
    module = modules[int(random.integers(len(modules)))]
    return Episode(module, game.variants[random.integers(len(game.variants))])


class Table:
    """Plays episodes one at a time. The same answers always lead to the same questions."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._folder = tempfile.TemporaryDirectory(prefix="kernhone-")
        self._file, self._log = Path(self._folder.name, "module"), Path(self._folder.name, "log")
        self._runner = f"pipe:{self._folder.name.replace(',', ',,')}/policy"
        self._runner += f",timeout={PATIENCE_SECONDS}"
        self._peer = Peer(self._runner)
        self._playing: tuple[subprocess.Popen[bytes], Conversation] | None = None
        self._last: Observation = {}
        self._answers = 0

    def begin(self, episode: Episode) -> Observation | str:
        """Gives the first observation, or why the compiler had no question."""
        self._end()
        self._file.write_bytes(episode.module.ir)
        with self._log.open("wb") as log:
            command = self._game.command(self._file, self._runner, episode.variant)
            # In a group of its own, so that Ctrl-C is the trainer's to handle.
            compiler = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        conversation = self._peer.accept(compiler)
        self._playing, self._answers = (compiler, conversation), 0
        if conversation.features is not None:
            return self._observe(conversation.features)
        self._end()
        said = self._log.read_text(errors="replace").strip()
        return f"{episode.module.name}: {said or 'there is nothing to decide'}"

    def answer(self, action: int) -> tuple[Observation, float, bool]:
        """Gives the next observation, the reward, and whether the episode is over.

        An action that is not allowed wastes the turn.
        """
        if not self._playing:
            raise TrainingError("the episode is over: reset the environment")
        self._answers += 1
        reward, is_over = 0.0, self._answers >= self._game.length
        if self._last["allowed"][action]:
            scores = np.zeros(len(self._last["allowed"]), np.float32)
            scores[action] = 1
            try:
                features = self._playing[1].answer(scores)
            except BridgeError:
                features = None
            if features is None:
                is_over = True
            else:
                reward = float(features["reward"].item())
                self._observe(features)
        if is_over:
            self._end()
        return _copy(self._last), reward, is_over

    def close(self) -> None:
        self._end()
        self._peer.close()
        self._folder.cleanup()

    def _observe(self, features: Features) -> Observation:
        self._last = {
            name: np.array(values, np.int8 if values.dtype.itemsize == 1 else np.float32)
            for name, values in features.items()
            if name not in ("reward", "agent")
        }
        return _copy(self._last)

    def _end(self) -> None:
        if self._playing:
            compiler, conversation = self._playing
            compiler.kill()
            compiler.wait()
            conversation.close()
        self._playing = None


def _copy(observation: Observation) -> Observation:
    return {name: values.copy() for name, values in observation.items()}


def first_observation(begin: Callable[[], Observation | str]) -> Observation:
    """Begins episodes until one has a question."""
    for _ in range(MOST_EMPTY_EPISODES):
        if not isinstance(begun := begin(), str):
            return begun
    raise TrainingError(f"{MOST_EMPTY_EPISODES} modules in a row gave no question. {begun}")


def spaces_of(observation: Observation) -> tuple[spaces.Dict, spaces.Discrete]:
    largest = float(np.finfo(np.float32).max)
    features: dict[str, spaces.Space[Any]] = {
        name: spaces.Box(0, 1, values.shape, np.int8)
        if values.dtype == np.int8
        else spaces.Box(-largest, largest, values.shape, np.float32)
        for name, values in observation.items()
    }
    return spaces.Dict(features), spaces.Discrete(len(observation["allowed"]))


class CompilerEnvironment(gymnasium.Env[Observation, np.int64]):
    """Each `reset` draws a module and a variant, which `info` names."""

    def __init__(self, game: Game, modules: Sequence[Module]) -> None:
        self._game, self._modules = game, modules
        self._table = Table(game)
        try:
            self._observation, _ = self.reset(seed=0)
        except BaseException:
            self._table.close()
            raise
        self.observation_space, self.action_space = spaces_of(self._observation)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        info: dict[str, Any] = {}

        def begin() -> Observation | str:
            episode = draw_episode(self._game, self._modules, self.np_random)
            info.update(module=episode.module.name, variant=episode.variant)
            return self._table.begin(episode)

        self._observation = first_observation(begin)
        return self._observation, info

    def step(self, action: np.int64 | int) -> Step:
        self._observation, reward, is_over = self._table.answer(int(action))
        return self._observation, reward, is_over, False, {}

    def action_masks(self) -> Array:
        return self._observation["allowed"].astype(bool)

    def close(self) -> None:
        self._table.close()
