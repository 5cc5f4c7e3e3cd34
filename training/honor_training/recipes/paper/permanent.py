"""Eq. 8's log-sum-exp over every feasible joint action, exactly.

Q is a sum over the active RSUs and no two may pick one target, so the sum of exp(Q) is the
permanent of exp(Q_u(n)). A recursion over the sets of targets taken finds it in n 2^n steps.
"""

from functools import cache
from itertools import combinations

import numpy as np
import torch

from honor.policies.matching import Floats, Indices

MAX_RSUS = 14


@cache
def _layer(targets: int, taken: int) -> tuple[Indices, Indices, Indices, Indices]:
    """The steps from the sets of `taken` targets to those of one more.

    Per larger set its members and the smaller sets without each; per target the smaller sets
    that lack it and the larger sets that they become.
    """
    smaller = {s: i for i, s in enumerate(combinations(range(targets), taken))}
    members = np.array(list(combinations(range(targets), taken + 1)))
    without = np.array([[smaller[(*s[:i], *s[i + 1 :])] for i in range(len(s))] for s in members])
    by_target = np.argsort(members.ravel(), kind="stable").reshape(targets, -1)
    return members, without, without.ravel()[by_target], by_target // (taken + 1)


def log_permanent(q: Floats, active: Indices) -> tuple[Floats, Floats]:
    """The log-sum-exp per sample and its gradient. Each sample's active rows come first in `q`."""
    order = np.argsort(-active, kind="stable")
    targets, layers = q.shape[2], int(active.max(initial=0))
    # Samples lie on the last axis, those with most rows first: a layer takes a leading part.
    live = [int((active > row).sum()) for row in range(layers + 1)]
    peak = q.max(axis=2).astype(np.float64)
    weight = np.exp(np.maximum(q - peak[..., None], -50))[order].transpose(1, 2, 0).copy()

    forward = [np.ones((1, len(q)))]
    total = np.ones(len(q))
    for row in range(layers):
        members, without, _, _ = _layer(targets, row)
        n = live[row]
        forward.append(
            np.einsum("smb,smb->sb", forward[row][without, :n], weight[row][members, :n])
        )
        total[:n] = forward[-1].sum(axis=0)

    marginal = np.zeros_like(weight)
    backward = np.zeros((len(forward[-1]), 0))
    for row in reversed(range(layers)):
        _, _, source, result = _layer(targets, row)
        n = live[row]
        backward = np.hstack([backward, np.ones((len(backward), n - live[row + 1]))])
        onward = backward[result] * weight[row, :, None, :n]
        marginal[row, :, :n] = np.einsum("tsb,tsb->tb", forward[row][source, :n], onward)
        backward = onward.reshape(-1, n)[_by_source(targets, row)].sum(axis=1)

    value, gradient = np.empty(len(q)), np.empty(q.shape)
    value[order], gradient[order] = np.log(total), (marginal / total).transpose(2, 0, 1)
    return value + (peak * (np.arange(q.shape[1]) < active[:, None])).sum(axis=1), gradient


@cache
def _by_source(targets: int, taken: int) -> Indices:
    source = _layer(targets, taken)[2]
    return np.argsort(source.ravel(), kind="stable").reshape(-1, targets - taken)


def joint_logsumexp(q: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """Differentiable in `q`, which is samples by RSUs by targets."""
    active_first = mask.argsort(dim=1, descending=True, stable=True)
    packed = q.take_along_dim(active_first[..., None], dim=1)
    value, gradient = log_permanent(packed.detach().numpy(), mask.sum(dim=1).long().numpy())
    linear = (packed * torch.from_numpy(gradient).to(q.dtype)).sum(dim=(1, 2))
    return torch.from_numpy(value).to(q.dtype) + (linear - linear.detach())
