"""How the policy that allocates registers is learned: its network and its settings."""

import torch
from gymnasium import spaces
from torch.nn import Linear, Sequential, SiLU

from ..bridge.values import Array
from .environment import Observation
from .learner import Network, Subject, Tensors
from .regalloc import GAME
from .regalloc_corpus import LEVEL, spilling_functions

#: The places in the feature `decision`.
RANGE, TASK, POINT, REGISTER = range(4)
WIDTH, EMBEDDING_WIDTH = 32, 4


class Agent(torch.nn.Module):
    """Gives each choice a value, from its own features and from the situation."""

    def __init__(self, choice_features: int, situation_features: int) -> None:
        super().__init__()
        self.choice = Linear(choice_features, WIDTH)
        self.situation = Sequential(Linear(situation_features, WIDTH), SiLU())
        self.bias, self.base = Linear(WIDTH, WIDTH), Linear(WIDTH, 1)
        self.value = Sequential(SiLU(), Linear(WIDTH, WIDTH), SiLU(), Linear(WIDTH, 1))

    def forward(self, choices: torch.Tensor, situation: torch.Tensor) -> torch.Tensor:
        situation = self.situation(situation)
        hidden = self.choice(choices) + self.bias(situation)[:, None]
        return self.value(hidden)[..., 0] + self.base(situation)


class RegallocNetwork(Network):
    """A gated graph network mixes each live range with those that it interferes with. An agent for
    each of the four decisions reads the result.
    """

    def __init__(self, features: spaces.Dict) -> None:
        super().__init__()
        size = {name: space.shape[-1] for name, space in features.items()}
        # So narrow that it cannot tell one function of the corpus from another.
        self.instructions = Linear(size["embeddings"], EMBEDDING_WIDTH, bias=False)
        self.node = Sequential(Linear(size["nodes"] + EMBEDDING_WIDTH, WIDTH), SiLU())
        self.update = Linear(2 * WIDTH, 2 * WIDTH)
        situation = WIDTH + size["context"] + size["piece"]
        self.agents = torch.nn.ModuleList(
            Agent(WIDTH, size["context"]) if at == RANGE else Agent(size["choices"], situation)
            for at in range(size["decision"])
        )

    def _mix(self, own: torch.Tensor, edges: torch.Tensor, nodes: torch.Tensor) -> torch.Tensor:
        neighbours = edges @ nodes / (edges.sum(2, keepdim=True) + 4)
        gate, change = self.update(torch.cat([own, neighbours], 2)).chunk(2, 2)
        return own + gate.sigmoid() * change.tanh()

    def _values(self, decision: int, features: Tensors) -> torch.Tensor:
        instructions = self.instructions(features["embeddings"]) / 4
        nodes = self.node(torch.cat([2 * features["nodes"], instructions], 2))
        if decision == RANGE:
            mixed = self._mix(nodes, features["edges"], nodes)
            values = self.agents[RANGE](mixed, features["context"])
            return torch.cat(
                [values, values[:, : features["allowed"].shape[1] - nodes.shape[1]]], 1
            )
        focus = features["focus"][:, None]
        mixed = self._mix(focus @ nodes, focus @ features["edges"], nodes)[:, 0]
        situation = torch.cat([mixed, features["context"], 2 * features["piece"]], 1)
        return self.agents[decision](2 * features["choices"], situation)

    def forward(self, features: Tensors) -> torch.Tensor:
        values = torch.zeros_like(features["allowed"])
        for decision in range(len(self.agents)):
            is_due = features["decision"][:, decision]
            if torch.jit.is_tracing():  # an exported model cannot pick rows
                values = values + is_due[:, None] * self._values(decision, features)
            elif len(rows := is_due.nonzero()[:, 0]):
                chosen = {name: each[rows] for name, each in features.items()}
                values = values.index_copy(0, rows, self._values(decision, chosen))
        # A gain is never negative, and what makes one likely multiplies what makes it large.
        return torch.nn.functional.softplus(values - 2)


def _begins_try(features: Observation) -> Array:
    return features["decision"][:, RANGE]


def subject() -> Subject:
    # The decisions of one try share its gain in full, and the next try's luck is no part of it.
    return Subject(
        "regalloc",
        GAME,
        LEVEL,
        RegallocNetwork,
        discount=1,
        reward_scale=0.25,
        learning_rate=2e-3,
        weight_decay=0.05,
        steps_per_update=32,
        prepare=spilling_functions,
        begins_anew=_begins_try,
    )
