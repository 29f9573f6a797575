import numpy as np
import pytest
from scipy.optimize import linprog

from oncosieve.core.simplex import least_norm


@pytest.mark.parametrize("seed", range(40))
def test_the_least_norm_and_its_duals_are_those_of_highs(seed):
    random = np.random.default_rng(seed)
    rows, columns = random.integers(1, 25, 2)
    matrix, near = random.standard_normal((rows, columns)), random.standard_normal(columns)
    centres = np.append(near, matrix @ near + random.standard_normal(rows) * (seed % 2))
    widths = np.append(random.choice([0.3, 2, np.inf], columns), np.ones(rows))
    lows, highs, primal, dual = centres - widths, centres + widths, np.empty(columns), np.empty(rows)

    # The unknowns are x, and then a bound on each |x|.
    unit, nothing = np.eye(columns), np.zeros_like(matrix)
    peer = linprog(
        np.repeat([0, 1], columns),
        np.block([[matrix, nothing], [-matrix, nothing], [unit, -unit], [-unit, -unit]]),
        np.concatenate([highs[columns:], -lows[columns:], np.zeros(2 * columns)]),
        bounds=[*zip(lows[:columns], highs[:columns], strict=True), *[(0, None)] * columns],
    )
    assert least_norm(matrix.copy(), lows, highs, primal, dual) == peer.success
    if peer.success:
        marginals = peer.ineqlin.marginals
        np.testing.assert_allclose(primal, peer.x[:columns], atol=1e-7)
        np.testing.assert_allclose(dual, marginals[rows : 2 * rows] - marginals[:rows], atol=1e-7)
