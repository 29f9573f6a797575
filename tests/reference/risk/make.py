"""Writes sksurv.json. Run it here. No times are tied, since tools differ on whether a tied censoring comes first."""

import json
from pathlib import Path

import numpy as np
from sksurv.metrics import brier_score, concordance_index_censored, concordance_index_ipcw, cumulative_dynamic_auc
from sksurv.util import Surv

random, horizons = np.random.default_rng(5), [0.4, 1.2]
score = random.standard_normal(100).round(1)
failure, censoring = random.exponential(np.exp(-score)), random.exponential(2, 100)
time, event = np.minimum(failure, censoring).round(7), failure < censoring
outcome, free = Surv.from_arrays(event, time), np.exp(-np.outer(np.exp(score), horizons))
found = {
    "c_index": concordance_index_censored(event, time, score)[0],
    "uno_c": concordance_index_ipcw(outcome, outcome, score, tau=horizons[-1])[0],
}
areas, losses = (
    cumulative_dynamic_auc(outcome, outcome, score, horizons)[0],
    brier_score(outcome, outcome, free, horizons)[1],
)
for horizon, area, loss in zip(horizons, areas, losses, strict=True):
    found |= {f"auc_{horizon}": area, f"brier_{horizon}": loss}
data = {"score": score, "time": time, "event": event.astype(int), "horizons": horizons, "metrics": found}
Path("sksurv.json").write_text(json.dumps(data, default=np.ndarray.tolist))
