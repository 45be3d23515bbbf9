"""How the policy that distributes loops is learned: its network and its settings."""

import torch
from gymnasium import spaces

from .learner import Network, Subject, Tensors
from .loops import GAME
from .loops_walk import APPLY, LEVEL

HIDDEN, ROUNDS = 32, 2
#: A gain of this many percent is 1 to the learner.
UNIT = 25.0
#: The columns of the feature `nodes` that say which nodes exist, are placed, and share the part
#: that is being filled.
PRESENT, PLACED, CURRENT = 0, 1, 2


class LoopsNetwork(Network):
    """A gated graph network, which says how much more than its outlook an action will lead to.

    The outlook is the gain if every later node gets a loop of its own. No walk ends below 0, since
    the loop can be left alone; and at the verdict the outlook is exact, so nothing is learned.
    """

    def __init__(self, features: spaces.Dict) -> None:
        super().__init__()
        facts, width = features["nodes"].shape[1], features["embeddings"].shape[1]
        kinds, (context,) = features["edges"].shape[0], features["context"].shape
        self.register_buffer("centre", torch.zeros(width))
        self.first = torch.nn.Linear(facts + width + context, HIDDEN)
        self.message = torch.nn.Linear(2 * kinds * HIDDEN, HIDDEN)
        self.gate = torch.nn.Linear(2 * HIDDEN, 2 * HIDDEN)
        self.whole = torch.nn.Linear(2 * HIDDEN, HIDDEN)
        self.own = torch.nn.Linear(HIDDEN + 2, HIDDEN)
        self.last = torch.nn.Linear(HIDDEN, 2)
        torch.nn.init.zeros_(self.last.weight)
        torch.nn.init.zeros_(self.last.bias)

    def calibrate(self, features: Tensors) -> None:
        self.centre.copy_(features["embeddings"][features["nodes"][:, :, PRESENT] > 0].mean(0))

    def _states(self, features: Tensors, gain: torch.Tensor) -> torch.Tensor:
        nodes, edges = features["nodes"], features["edges"]
        context = torch.cat([gain, features["context"][:, 1:] / 4], 1)[:, None, :]
        seen = [nodes.log1p(), features["embeddings"] - self.centre]
        states = self.first(torch.cat([*seen, context.expand(-1, nodes.shape[1], -1)], 2)).tanh()
        # A row for each node and each way that an edge may meet it.
        neighbours = torch.cat([edges, edges.transpose(2, 3)], 1).transpose(1, 2).flatten(1, 2)
        for _ in range(ROUNDS):
            heard = self.message((neighbours @ states).reshape(*states.shape[:2], -1)).relu()
            gate, proposal = self.gate(torch.cat([states, heard], 2)).split(HIDDEN, 2)
            states = states + gate.sigmoid() * (proposal.tanh() - states)
        return states

    def forward(self, features: Tensors) -> torch.Tensor:
        nodes = features["nodes"]
        gain, outlook = features["context"][:, :1] / UNIT, features["outlook"] / UNIT
        states = self._states(features, gain / 4)
        left = nodes[:, :, PRESENT] - nodes[:, :, PLACED]
        pools = torch.stack([left, nodes[:, :, CURRENT]], 1) @ states / 3
        choices = outlook[:, :APPLY].reshape(states.shape[0], -1, 2) / 4
        hidden = self.own(torch.cat([states, choices], 2)) + self.whole(pools.flatten(1))[:, None]
        # The last node leaves nothing to come.
        to_come = self.last(hidden.relu()).flatten(1) * (left.sum(1, keepdim=True) - 1).clamp(0, 1)
        final = outlook[:, :APPLY] + to_come
        # The small slope keeps the order among walks that seem hopeless.
        placing = torch.nn.functional.softplus(8 * final) / 8 + final / 1000
        return torch.cat([placing, outlook[:, APPLY:]], 1) - gain.relu()


def subject() -> Subject:
    # A right verdict is worth exactly 0, so no value leaks from one loop into the one before.
    return Subject(
        "loops",
        GAME,
        LEVEL,
        LoopsNetwork,
        discount=1.0,
        reward_scale=1 / UNIT,
        learning_rate=2e-3,
        weight_decay=0.01,
    )
