"""Paths by adelie or skglm. Neither standardises its features, and doing it for them is not timed."""

import json
import sys
import time
from pathlib import Path

import numpy as np

settings = json.loads(Path("settings.json").read_text())
family, penalties, folds = settings["family"], np.array(settings["penalties"]), np.array(settings["folds"])
y, status, offset = (np.array(settings.get(name, 0 * folds), float) for name in ("y", "status", "offset"))


def by_adelie(x, train, penalties):
    import adelie

    own = y[train]
    glm = adelie.glm.cox(0 * own, own, status[train]) if family == "cox" else getattr(adelie.glm, family)(own)
    state = adelie.grpnet(
        x,
        glm,
        offsets=offset[train],
        lmda_path=penalties,
        intercept=family != "cox",
        early_exit=False,
        progress_bar=False,
    )
    return state.betas, state.intercepts


def by_skglm(x, train, penalties):
    from skglm.datafits import Quadratic
    from skglm.penalties import SCAD, MCPenalty
    from skglm.solvers import AndersonCD
    from skglm.utils.jit_compilation import compiled_clone

    datafit, solver = compiled_clone(Quadratic()), AndersonCD(fit_intercept=False)
    penalty = compiled_clone(SCAD(1.0, 3.7) if family == "scad" else MCPenalty(1.0, 3.0))
    own, slopes, fitted, path = y[train] - y[train].mean(), np.zeros(x.shape[1]), np.zeros(len(x)), []
    datafit.initialize(x, own)
    for level in penalties:
        penalty.alpha, solver.tol = level, 2e-3 * level  # oncosieve's tolerance
        # The public `solve` would compile a new copy of the penalty at every level.
        path.append((slopes := solver._solve(x, own, datafit, penalty, slopes, fitted)[0]).copy())
    return path, np.full(len(path), y[train].mean())


solve, values, seconds, fits = {"adelie": by_adelie, "skglm": by_skglm}[sys.argv[1]], np.load("x.npy"), 0.0, []
for fold in range(folds.max() + 1):
    train = folds != fold
    x = values[:, train].astype(float)
    means, sds = x.mean(axis=1), x.std(axis=1)
    x = np.asfortranarray((x.T - means) / sds)
    if fold == 0:
        solve(x, train, penalties[:10])  # imports and compilation
    started = time.perf_counter()
    path, intercepts = solve(x, train, penalties)
    seconds += time.perf_counter() - started
    for slopes, intercept in zip(path, intercepts, strict=True) if fold == 0 else ():
        slopes = (slopes if isinstance(slopes, np.ndarray) else slopes.toarray()[0]) / sds
        rows = np.flatnonzero(slopes)
        fits.append({"rows": rows, "coefficients": slopes[rows], "intercepts": intercept - slopes @ means})
Path("answer.json").write_text(json.dumps({"seconds": seconds, "fits": fits}, default=np.ndarray.tolist))
