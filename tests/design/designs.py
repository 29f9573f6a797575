"""Designs, specimens and simulated measurements for the tests of study design."""

import numpy as np
import pandas as pd

from oncosieve.design.settings import DesignSettings

SKOL = {
    "markers": 300_000,
    "alpha": 1e-7,
    "cases": 1000,
    "controls": 2000,
    "effect": {"type": "snp", "frequency": 0.2, "relative_risk": 1.5, "model": "multiplicative", "prevalence": 0.1},
    "stages": [{"samples": 0.5, "keep": 0.00316, "pool_size": 1}, {"samples": 0.5}],
}
BINARY = {"type": "binary", "column": "status", "positive": "case"}


def design_of(effect=None, **changes):
    """Skol's design, changed. An effect without a type changes the SNP."""
    effect = effect if effect and "type" in effect else SKOL["effect"] | (effect or {})
    return DesignSettings.model_validate(SKOL | {"effect": effect} | changes)


def sheet_of(cases, controls, seed=0):
    """Cases are older than controls."""
    random, size = np.random.default_rng(seed), cases + controls
    is_case = np.arange(size) < cases
    return pd.DataFrame(
        {
            "sample": [f"s{number:05}" for number in random.permutation(size)],
            "status": np.where(is_case, "case", "control"),
            "age": (random.normal(58, 9, size) + 4 * is_case).round(),
            "centre": random.choice(["north", "south", "west"], size, p=[0.6, 0.3, 0.1]),
        }
    )


def draw_patients(effect, markers, classes, random, true):
    """Markers x patients, of which the first `true` have the effect. Pairs are the two halves of the patients."""
    if effect.type == "snp":  # by Bayes' rule, written apart from the package's own
        p, r = effect.frequency, effect.relative_risk
        ratios = {"multiplicative": [1, r, r * r], "additive": [1, r, 2 * r - 1], "dominant": [1, r, r]}
        shares, risks = np.array([(1 - p) ** 2, 2 * p * (1 - p), p * p]), np.array(ratios.get(effect.model, [1, 1, r]))
        ill = shares * risks * effect.prevalence / (shares @ risks)
        edges = np.array([shares - ill, ill, shares]).cumsum(axis=1)
        edges = (edges / edges[:, 2:]).astype(np.float32)
        draws, values = (
            random.random((markers, len(classes)), np.float32),
            np.zeros((markers, len(classes)), np.float32),
        )
        for copies in range(2):
            values[:true] += draws[:true] > edges[classes, copies]
            values[true:] += draws[true:] > edges[2, copies]
        return values
    values = random.standard_normal((markers, len(classes)), np.float32)
    if effect.type == "paired":
        first, second = np.split(values, 2, axis=1)
        second[:] = effect.correlation * first + np.sqrt(1 - effect.correlation**2) * second
    values[:true] += effect.difference * classes
    return values


def measure(values, stage, is_snp, random):
    """Markers x pools x replicates, from markers x pools x patients."""
    if is_snp and stage.pool_size == 1:
        return values.repeat(stage.replicates, axis=2)
    means = values.mean(axis=2)
    if stage.pool_error:  # drawn for each marker, so that markers are independent studies
        amounts = random.standard_gamma(stage.pool_error**-2, values.shape, np.float32)
        means = (values * amounts).sum(axis=2) / amounts.sum(axis=2)
    return means[..., None] / (1 + is_snp) + random.normal(0, stage.measurement_error, (*means.shape, stage.replicates))


def assay(design, number, truth, lab):
    """What a lab would send back after following the manifests. `truth` is markers x specimens."""
    stage, plates = design.stages[number - 1], pd.read_csv(lab / f"stage_{number}_plates.tsv", sep="\t")
    sources = plates.sort_values(["source", "assay"])
    members = sources.source.unique()
    if stage.pool_size > 1:
        members = pd.read_csv(lab / f"stage_{number}_pools.tsv", sep="\t").sort_values("pool")["sample"]
    values = truth[members].to_numpy().reshape(len(truth), -1, stage.pool_size)
    measured = measure(values, stage, design.effect.type == "snp", np.random.default_rng(number))
    return pd.DataFrame(measured.reshape(len(truth), -1), truth.index, sources.assay.tolist())
