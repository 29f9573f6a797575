"""Effective degrees of freedom of a penalized fit."""

import numpy as np

from oncosieve.core.families import COX, MULTINOMIAL
from oncosieve.data.arrays import Floats, Ints, Mask, Matrix, chunks
from oncosieve.data.outcome import Outcome


def shrunken_degrees(
    values: Matrix, rows: Ints, used: Mask, stiffness: Floats, outcome: Outcome, scores: Floats, weights: Floats
) -> float:
    """The trace of the hat matrix, intercepts included: without an L2 term, the number of nonzero coefficients.

    `used` and the penalty's second derivative `stiffness` are outputs x rows. Outputs are taken one at a time, with
    the diagonal of the Hessian in the scores, so for several classes and for Cox a shrunken count is approximate.
    """
    total = float(np.count_nonzero(used & (stiffness == 0)) + len(used) * (outcome.family != COX))
    if stiffness[used].any():
        training = np.flatnonzero(weights)
        roots = np.sqrt(outcome.derivatives(scores, weights / weights.sum())[1][:, training].clip(0))
        for root, own, stiff in zip(roots, used, stiffness, strict=True):
            free = np.vstack([root, values[rows[own & (stiff == 0)]][:, training] * root])
            basis, shrunk = np.linalg.qr(free.T)[0], np.flatnonzero(own & (stiff > 0))
            wide = len(shrunk) > len(training)
            products = np.zeros((min(len(shrunk), len(training)),) * 2)
            for part in chunks(len(shrunk), len(training)) if wide else [slice(None)]:
                design = values[rows[shrunk[part]]][:, training] * root / np.sqrt(stiff[shrunk[part], None])
                design -= design @ basis @ basis.T
                products += design.T @ design if wide else design @ design.T
            sizes = np.linalg.eigvalsh(products).clip(0)
            total += float((sizes / (1 + sizes)).sum())
    if outcome.family == MULTINOMIAL:  # a term that every class has can be shifted in all of them to no effect
        total *= 1 - (1 + np.count_nonzero(used.all(axis=0))) / (len(used) + np.count_nonzero(used))
    return total
