"""Writes skglm.json: SCAD and MCP on the standardised data of glmnet.json. Run it in this folder."""

import json
from pathlib import Path

import numpy as np
import skglm
from skglm.datafits import Logistic, Quadratic
from skglm.penalties import SCAD, MCPenalty
from skglm.solvers import AndersonCD

data = json.loads(Path("glmnet.json").read_text())["data"]
x = np.array(data["x"]).T
x = (x - x.mean(axis=0)) / x.std(axis=0)
share = np.mean(data["binomial"])
fits = []
# The bends are wide enough for one minimum. oncosieve measures a bend against the curvature under no model.
for outcome, name, bend, penalties in [
    ("gaussian", "scad", 6.0, [1.0, 0.5, 0.2]),
    ("gaussian", "mcp", 5.0, [1.0, 0.5, 0.2]),
    ("binomial", "mcp", 12.0, [0.1, 0.05, 0.03]),
]:
    y, unit = np.array(data[outcome], float), 1 if outcome == "gaussian" else share * (1 - share)
    for penalty in penalties:
        model = skglm.GeneralizedLinearEstimator(
            Quadratic() if outcome == "gaussian" else Logistic(),
            (SCAD if name == "scad" else MCPenalty)(penalty, bend / unit),
            AndersonCD(tol=1e-10),
        ).fit(x, y)
        slopes = model.coef_.ravel().round(7).tolist()
        fits.append({"outcome": outcome, "shape": name, "bend": bend, "penalty": penalty, "coefficients": slopes})
Path("skglm.json").write_text(json.dumps({"version": skglm.__version__, "fits": fits}) + "\n")
