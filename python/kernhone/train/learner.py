"""Stable-Baselines3's DQN, with a mask on the actions and a network of the policy's own.

Each step costs a compilation, so the method is one that learns from every step many times.
"""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.dqn.policies import DQNPolicy

from ..bridge.values import Array
from .corpus import Module
from .environment import Game, Observation

Tensors = dict[str, torch.Tensor]
FORBIDDEN = -1e4  # the value of an action that is not allowed
BATCH = 256
MOST_REMEMBERED = 100_000


class Network(torch.nn.Module):
    """`forward` takes a batch of features by name, as floats, and gives each action's value."""

    def calibrate(self, features: Tensors) -> None:
        """Is called once, before learning starts, with all that has been seen."""


@dataclass(frozen=True)
class Subject:
    """All that the trainer needs to know of one policy."""

    name: str
    game: Game
    level: str  # sources are compiled as for this -O
    network: Callable[[spaces.Dict], Network]
    discount: float
    #: Errors above 1 count for less, so this brings all but the rarest rewards below that.
    reward_scale: float
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    steps_per_update: int = 8
    #: Turns the corpus into the modules that are played, with so many jobs.
    prepare: Callable[[Sequence[Module], int], Sequence[Module]] | None = None
    #: Flags the observations of a batch whose rewards owe nothing to the actions before them.
    begins_anew: Callable[[Observation], Array] | None = None


class MaskedValues(BasePolicy):
    def __init__(self, policy: "MaskedPolicy") -> None:
        super().__init__(policy.observation_space, policy.action_space)
        self.network = policy.make_network(policy.observation_space)

    def forward(self, features: Tensors) -> torch.Tensor:
        floats = {name: values.float() for name, values in features.items()}
        return torch.where(floats["allowed"] > 0, self.network(floats), FORBIDDEN)

    def _predict(self, observation: Tensors, deterministic: bool = True) -> torch.Tensor:
        return self(observation).argmax(dim=1)


class MaskedPolicy(DQNPolicy):
    def __init__(self, *arguments: Any, network: Callable[..., Network], **options: Any) -> None:
        self.make_network = network
        super().__init__(*arguments, features_extractor_class=CombinedExtractor, **options)

    def make_q_net(self) -> MaskedValues:
        return MaskedValues(self)


class Learner(DQN):
    def __init__(self, subject: Subject, tables: VecEnv, steps: int, seed: int) -> None:
        rounds_per_update = max(subject.steps_per_update // tables.num_envs, 1)
        super().__init__(
            MaskedPolicy,
            tables,
            learning_rate=lambda remaining: subject.learning_rate * max(remaining, 0.03),
            buffer_size=min(steps, MOST_REMEMBERED) + 2 * tables.num_envs,
            learning_starts=min(steps // 10, 2000),
            batch_size=BATCH,
            gamma=subject.discount,
            train_freq=rounds_per_update,
            gradient_steps=max(tables.num_envs // subject.steps_per_update, 1),
            target_update_interval=500,
            exploration_fraction=0.5,
            exploration_final_eps=0.3,
            policy_kwargs={
                "network": subject.network,
                "optimizer_class": torch.optim.AdamW,
                "optimizer_kwargs": {"weight_decay": subject.weight_decay},
            },
            seed=seed,
            device="cpu",
        )
        self.reward_scale, self.begins_anew = subject.reward_scale, subject.begins_anew

    def _sample_action(self, learning_starts: int, *_: Any, **__: Any) -> tuple[Array, Array]:
        """Each table explores on its own, and only among the actions that are allowed."""
        features = self._last_obs
        actions: Array = self.policy.predict(features, deterministic=True)[0]
        for at, allowed in enumerate(features["allowed"]):
            if self.num_timesteps < learning_starts or np.random.rand() < self.exploration_rate:
                actions[at] = np.random.choice(np.flatnonzero(allowed))
        return actions, actions

    def _store_transition(
        self, memory: Any, action: Array, features: Any, reward: Array, ends: Array, infos: Any
    ) -> None:
        if self.begins_anew:
            ends = ends | (self.begins_anew(features) > 0)
        super()._store_transition(memory, action, features, reward * self.reward_scale, ends, infos)

    def train(self, gradient_steps: int, batch_size: int = BATCH) -> None:
        if self._n_updates == 0:
            seen = {
                name.removeprefix("observations."): rows.flatten(0, 1).float()
                for name, rows in self._experience().items()
                if name.startswith("observations.")
            }
            self.q_net.network.calibrate(seen)
            self.q_net_target.load_state_dict(self.q_net.state_dict())
        super().train(gradient_steps, batch_size)

    def _memory_arrays(self) -> dict[str, Array]:
        memory = self.replay_buffer
        arrays = {name: getattr(memory, name) for name in ("actions", "rewards", "dones")}
        for kind in ("observations", "next_observations"):
            arrays |= {f"{kind}.{name}": rows for name, rows in getattr(memory, kind).items()}
        return arrays

    def _experience(self) -> Tensors:
        """What has been seen, oldest first: a row for each round, a column for each table."""
        count, newest = self.replay_buffer.size(), self.replay_buffer.pos
        order = np.arange(newest - count, newest)
        return {name: torch.from_numpy(rows[order]) for name, rows in self._memory_arrays().items()}

    def snapshot(self) -> dict[str, Any]:
        """Only tensors and numbers, so that reading it back can run no code."""
        return {
            "steps": self.num_timesteps,
            "updates": self._n_updates,
            "networks": self.policy.state_dict(),
            "optimizer": self.policy.optimizer.state_dict(),
            "experience": {name: rows.flatten(0, 1) for name, rows in self._experience().items()},
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """The snapshot may come from another number of tables, or of steps."""
        self.num_timesteps, self._n_updates = snapshot["steps"], snapshot["updates"]
        self.policy.load_state_dict(snapshot["networks"])
        self.policy.optimizer.load_state_dict(snapshot["optimizer"])
        experience = snapshot["experience"]
        rounds = min(len(experience["rewards"]) // self.n_envs, self.replay_buffer.buffer_size - 1)
        for name, rows in self._memory_arrays().items():
            newest = experience[name][len(experience[name]) - rounds * self.n_envs :]
            rows[:rounds] = newest.numpy().reshape(rows[:rounds].shape)
        self.replay_buffer.pos = rounds

    def to_onnx(self) -> bytes:
        """A model for the bridge, with an input for each feature that the network uses."""
        features = self.observation_space.spaces
        network = self.q_net.network

        class ByPosition(torch.nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.network = network

            def forward(self, *values: torch.Tensor) -> Any:
                return self.network(dict(zip(features, values, strict=True)))

        model = io.BytesIO()
        sample = tuple(torch.zeros(1, *space.shape) for space in features.values())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            names = {"input_names": list(features), "output_names": ["advice"]}
            torch.onnx.export(ByPosition().eval(), sample, model, dynamo=False, **names)
        return model.getvalue()
