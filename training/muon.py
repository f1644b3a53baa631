"""Muon: momentum, with each matrix's update made nearly orthogonal.

torch's own works in bfloat16, which takes most of a step's time on a processor that lacks it.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ_STEPS, QUINTIC = 5, (3.4445, -4.7750, 2.0315)
ADAM_RMS = 0.2  # updates are scaled to the usual size of Adam's, so that one learning rate suits both


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[torch.nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, _closure: Any = None) -> None:
        (group,) = self.param_groups
        for weights in group["params"]:
            mean = self.state[weights].setdefault("mean", torch.zeros_like(weights)).lerp_(weights.grad, 1 - MOMENTUM)
            update = orthogonalised(weights.grad.lerp(mean, MOMENTUM)) * ADAM_RMS * max(weights.shape) ** 0.5
            weights -= group["lr"] * (update + group["weight_decay"] * weights)


def orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix, (linear, cubic, quintic) = matrix / (matrix.norm() + 1e-7), QUINTIC
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
