"""How the policy that orders passes is learned: its network and its settings."""

from collections.abc import Sequence

import torch
from gymnasium import spaces

from .learner import Network, Subject, Tensors
from .phases import game

#: Size is what `kernhone cc` asks for, so it gets most of the practice.
GOALS = ("size",) * 15 + ("balanced",) * 4 + ("speed",)
#: The places in the feature `context` of the facts, the goal and the family of targets.
FACTS, GOAL, FAMILY = slice(0, 4), slice(4, 7), slice(7, 12)
#: In this part of the shipped vocabulary each entity has an axis of its own. The rest of an
#: embedding follows from it, and would change if the vocabulary were trained again.
AXES = slice(156, 300)
DIRECTIONS, HIDDEN = 16, 64


class PhasesNetwork(Network):
    """An action's usual worth for the goal and the target, and a correction for this module.

    A corpus has only hundreds of modules, and a network that saw every dimension would learn
    them by heart. So it sees the few directions in which their embeddings differ the most.
    """

    def __init__(self, features: spaces.Dict) -> None:
        super().__init__()
        (actions,), dimension = features["allowed"].shape, AXES.stop - AXES.start
        goals, families = GOAL.stop - GOAL.start, FAMILY.stop - FAMILY.start
        self.register_buffer("centre", torch.zeros(dimension + FACTS.stop))
        self.register_buffer("lens", torch.zeros(dimension + FACTS.stop, DIRECTIONS + FACTS.stop))
        self.usual = torch.nn.Linear(goals + goals * families, actions, bias=False)
        self.correction = torch.nn.Sequential(
            torch.nn.Linear(DIRECTIONS + FAMILY.stop + 2 * actions, HIDDEN),
            torch.nn.ReLU(),
            torch.nn.Dropout(0.3),
            torch.nn.Linear(HIDDEN, actions, bias=False),
        )
        torch.nn.init.zeros_(self.usual.weight)
        torch.nn.init.zeros_(self.correction[-1].weight)

    @staticmethod
    def _program(features: Tensors) -> torch.Tensor:
        # The root gives rare instructions a say beside the loads and the calls.
        weights = features["embedding"][:, AXES].abs()
        shares = weights / (weights.sum(1, keepdim=True) + 1e-9)
        return torch.cat([shares.sqrt(), features["context"][:, FACTS]], 1)

    def calibrate(self, features: Tensors) -> None:
        program = self._program(features)
        self.centre.copy_(program.mean(0))
        embeddings, facts = (program - self.centre).split(AXES.stop - AXES.start, 1)
        directions, variances, _ = torch.linalg.svd(embeddings.double().T.cov(correction=0))
        whitening = directions[:, :DIRECTIONS] / (variances[:DIRECTIONS].sqrt() + 1e-3)
        scaling = torch.diag(1 / (facts.std(0, correction=0) + 0.1))
        self.lens.copy_(torch.block_diag(whitening / 2, scaling))

    def forward(self, features: Tensors) -> torch.Tensor:
        goal, family = features["context"][:, GOAL], features["context"][:, FAMILY]
        both = (goal[:, :, None] * family[:, None, :]).flatten(1)
        program = ((self._program(features) - self.centre) @ self.lens).clamp(-3, 3)
        if self.training:
            program = program + 0.3 * torch.randn_like(program)
        seen = [program, goal, family, features["tried"], features["gains"].tanh()]
        return self.usual(torch.cat([goal, both], 1)) + self.correction(torch.cat(seen, 1))


def subject(goals: Sequence[str] = ()) -> Subject:
    # An action changes the worth of the others only a little, so a short horizon loses almost
    # nothing, and keeps their noise out of its value.
    return Subject(
        "phases",
        game(goals or GOALS),
        "-Oz",
        PhasesNetwork,
        discount=0.2,
        reward_scale=0.25,
        weight_decay=0.3,
    )
