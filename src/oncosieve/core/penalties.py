"""Penalties as functions of a coefficient's size. `families` gives their codes.

`bend` is SCAD's a, MCP's gamma or the bridge's power. `unit` is the loss's curvature under no model: measured against
it, a bend means the same for every outcome.
"""

from oncosieve.core.families import CONCAVE_BRIDGE, CONVEX_BRIDGE, ELASTIC_NET, MCP, SCAD
from oncosieve.core.jit import helper

Penalty = tuple[int, float, float, float, float]  # shape, l1, l2, bend, unit


@helper
def _least_size(penalty: Penalty) -> float:
    """Where a concave bridge lands a coefficient whose pull has just passed `l1`."""
    _, l1, _, bend, unit = penalty
    return l1 * 2 * (1 - bend) / ((2 - bend) * unit)


@helper
def cost(penalty: Penalty, size: float) -> float:
    shape, l1, l2, bend, unit = penalty
    if shape == ELASTIC_NET:
        return size * (l1 + 0.5 * l2 * size)
    if shape == CONVEX_BRIDGE:
        return float(l2 * size**bend / bend)
    if shape == CONCAVE_BRIDGE:
        least = _least_size(penalty)
        return float(l1 * least / (2 - bend) * (size / least) ** bend)
    size = min(size * unit, bend * l1)
    if shape == MCP:
        return size * (l1 - 0.5 * size / bend) / unit
    return (l1 * size - 0.5 * max(size - l1, 0.0) ** 2 / (bend - 1)) / unit


@helper
def slope(penalty: Penalty, size: float) -> float:
    """At zero, the pull that a feature needs to enter."""
    shape, l1, l2, bend, unit = penalty
    if shape == ELASTIC_NET or size == 0:
        return l1 + l2 * size
    if shape == MCP:
        return max(l1 - size * unit / bend, 0.0)
    if shape == SCAD:
        return min(l1, max(bend * l1 - size * unit, 0.0) / (bend - 1))
    return bend * cost(penalty, size) / size


@helper
def bent_size(penalty: Penalty, factor: float, target: float, stiffness: float, old: float) -> float:
    """A size that does better than `old` on stiffness x size^2 / 2 - target x size + factor x cost."""
    shape, l1, l2, bend, unit = penalty
    if shape == CONVEX_BRIDGE and factor > 0:
        # Newton's method on size^(power - 1), in which the equation is convex: from above, it cannot overshoot.
        size = old if 0 < old < target / stiffness else target / stiffness
        root, enough = size ** (bend - 1), 1e-6 * target
        for _ in range(50):
            excess = stiffness * size + factor * l2 * root - target
            if abs(excess) <= enough:
                break
            # Powers are dear, and the next sweep will move the target anyway.
            enough = max(enough, 0.02 * min(abs(excess), target)) if size == old else enough
            rate = stiffness * size / (bend - 1)
            root = (target + rate * (2 - bend)) / (rate / root + factor * l2)
            size = root ** (1 / (bend - 1))
            if size > target / stiffness:
                size = target / stiffness
                root = size ** (bend - 1)
        return float(size)
    if shape == CONCAVE_BRIDGE and old == 0:
        # Zero is always a local minimum. It is left only for a point that is lower.
        size = target / stiffness
        for _ in range(8):
            size = max(target - factor * slope(penalty, size), 0.0) / stiffness if size > 0 else 0.0
        gain = size * (target - 0.5 * stiffness * size) - factor * cost(penalty, size)
        return size if gain > 0 and target > factor * l1 else 0.0
    if shape in (MCP, SCAD) and factor > 0:
        concavity = factor * unit / (bend if shape == MCP else bend - 1)
        if stiffness > 1.05 * concavity:  # the minimum is then unique, and has a closed form
            knot = 0.0 if shape == MCP else l1 / unit
            size = max(target - factor * l1, 0.0) / stiffness
            if size > knot:
                size = min((target - factor * l1 - concavity * knot) / (stiffness - concavity), target / stiffness)
            return size
    # A concave cost lies below its tangent, so the tangent's minimum is an improvement.
    return max(target - factor * slope(penalty, old), 0.0) / stiffness
