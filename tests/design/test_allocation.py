import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oncosieve.design.allocation import allocate
from oncosieve.design.record import check_allocation, recorded_allocation
from oncosieve.design.specimens import read_specimens
from oncosieve.errors import InputError
from tests.design.designs import BINARY, design_of, sheet_of

STAGES = [{"samples": 0.5, "keep": 0.01, "pool_size": 20, "replicates": 2}, {"samples": 0.5}]
SURVIVAL = {"type": "survival", "time": "time", "event": "event"}


def request_for(folder, sheet, cases=1000, controls=1000, stages=STAGES, outcome=BINARY, seed=1, **settings):
    sheet.to_csv(folder / "sheet.csv", index=False)
    settings = {"samples": str(folder / "sheet.csv")} | settings
    return design_of(cases=cases, controls=controls, stages=stages, outcome=outcome, allocate=settings).lab_request(
        seed
    )


def allocated(folder, sheet, **settings):
    request = request_for(folder, sheet, **settings)
    tables = {name: pd.DataFrame(table) for name, table in allocate(read_specimens(request), request).items()}
    return tables["manifest"].merge(sheet, on="sample"), tables


@pytest.mark.parametrize("seed", range(4))
def test_every_specimen_has_one_place_and_plates_share_the_classes(tmp_path, seed):
    cases, controls = np.random.default_rng(seed).integers(150, 900, 2).tolist()
    settings = {"balance": ["age", "centre"], "reserved_wells": ["a1", "H12"], "seed": seed}
    manifest, tables = allocated(tmp_path, sheet := sheet_of(cases, controls, seed), **settings)
    assert sorted(manifest["sample"]) == sorted(sheet["sample"]) and set(manifest.stage) == {"1", "2"}
    assert (manifest["class"] == manifest.status).all()
    pools = manifest[manifest.stage == "1"].groupby("pool")
    assert (pools.size() == 20).all() and (pools.status.nunique() == 1).all()
    assert pools.fraction.sum().to_numpy() == pytest.approx(1)
    for stage in (1, 2):
        key = tables[f"stage_{stage}_key"]
        assert not key.duplicated(["plate", "well"]).any() and key.assay.is_unique
        assert not {"A01", "H12"} & set(key.well) and key.plate.nunique() == -(-len(key) // 94)
        assert (np.ptp(pd.crosstab(key.plate, key["class"]).to_numpy(), axis=0) <= 1).all()
        assert "class" not in tables[f"stage_{stage}_plates"]
    placed = manifest[manifest.stage == "2"].merge(key, left_on="sample", right_on="assay")
    assert (placed.well_x == placed.well_y).all() and (placed.plate_x == placed.plate_y).all()
    # By chance alone, the mean ages of pools of 20 would have a standard deviation of 2 years.
    for level in ("stage", "pool", "plate"):
        means = manifest[manifest[level] != ""].groupby(["status", level]).age.mean()
        assert means.groupby("status").std().max() < 0.3
    balance = tables["balance"].query("level == 'stage'")
    assert balance["mean age"].tolist() == pytest.approx(
        manifest.groupby(["stage", "status"]).age.mean()[[*zip("1122", ["control", "case"] * 2, strict=True)]].tolist()
    )


def test_spare_controls_are_chosen_to_resemble_the_cases(tmp_path):
    manifest, _ = allocated(tmp_path, sheet_of(200, 900), cases=200, controls=200, balance="age")
    used = manifest[manifest.stage != "reserve"]
    assert used.status.value_counts().tolist() == [200, 200]
    assert np.ptp(used.groupby(["stage", "status"]).age.mean()) < 0.3


def test_what_fills_no_pool_is_kept_in_reserve(tmp_path):
    sheet = sheet_of(113, 131)
    sheet.loc[0, "status"] = None
    manifest, _ = allocated(tmp_path, sheet, stages=[{"samples": 1, "pool_size": 25}])
    assert manifest.stage.value_counts().to_dict() == {"1": 225, "reserve": 18, "no outcome": 1}


def test_matched_sets_and_a_patients_specimens_stay_together(tmp_path):
    sheet = sheet_of(130, 260).assign(trio=np.tile(np.arange(130), 3), patient=np.arange(390))
    sheet = pd.concat([sheet, sheet.iloc[::9].assign(sample=lambda rows: rows["sample"] + "b")]).drop(index=200)
    manifest, tables = allocated(tmp_path, sheet, pair="trio", group="patient", balance="age")
    assert (manifest.groupby("trio")[["stage", "plate", "set"]].nunique() == 1).all(axis=None)
    assert (manifest.groupby("patient").pool.nunique() == 1).all() and "reserve" not in set(manifest.stage)
    pools = manifest[manifest.stage == "1"].groupby("pool")
    assert (pools.patient.nunique() == 20).all() and (pools.trio.nunique() == 20).all()
    assert pools.fraction.sum().to_numpy() == pytest.approx(1)
    assert (tables["stage_1_key"].groupby(["set", "class"]).unit.nunique().unstack() == [1, 2]).all(axis=None)


def test_risk_sets_are_valid_and_recover_the_hazard_ratio(tmp_path):
    random, sheet = np.random.default_rng(0), sheet_of(0, 6000)
    sheet["exposed"] = random.integers(2, size=6000)
    failure, censoring = random.exponential(4 / 2.0**sheet.exposed), random.uniform(0, 3, 6000)
    sheet = sheet.assign(time=np.minimum(failure, censoring).round(3), event=(failure < censoring) * 1)
    settings = {"outcome": SURVIVAL, "match": "centre", "within": {"age": 3}, "cases": 6000}
    manifest, tables = allocated(tmp_path, sheet, stages=[STAGES[1] | {"keep": 0.1}, STAGES[1]], **settings)
    assert (manifest.groupby("sample").stage.nunique() == 1).all() and tables["stage_1_key"].assay.is_unique
    case, control = (manifest[(manifest["class"] == each) & (manifest.set != "")] for each in ("case", "control"))
    case, control = case.set_index("set").sort_index(), control.set_index("set").sort_index()
    assert case.event.all() and len(case) > 0.97 * sheet.event.sum() and control.event.any()
    assert (control.time >= case.time).all() and (control.centre == case.centre).all()
    assert (abs(control.age - case.age) <= 3).all() and (control.plate == case.plate).all()
    assert (case.exposed > control.exposed).sum() / (case.exposed < control.exposed).sum() == pytest.approx(2, rel=0.13)
    manifest, _ = allocated(tmp_path, sheet.iloc[:900], controls_per_case=2, **settings)
    assert (manifest[manifest.stage == "1"].groupby("pool").size() == 20).all()


@pytest.mark.parametrize(
    ("sizes", "settings", "message"),
    [
        ((6, 900), {"stages": [{"samples": 1}]}, "one class only"),
        ((30, 900), {}, "gives stage 1 only 1 pools"),
        ((300, 300), {"balance": "aeg"}, "`design.allocate.balance` names. Did you mean 'age'"),
        ((300, 300), {"balance": "sample"}, "like an id"),
        ((300, 300), {"group": "status"}, "gives stage 1 only 0"),
        ((300, 300), {"reserved_wells": "J1"}, "from A01 to H12"),
    ],
)
def test_what_cannot_be_allocated_is_explained(tmp_path, sizes, settings, message):
    with pytest.raises(InputError, match=message):
        allocated(tmp_path, sheet_of(*sizes), **settings)


def test_the_seed_decides_and_the_order_of_rows_does_not(tmp_path):
    sheet = sheet_of(100, 100)
    first, again, other = (
        allocated(tmp_path, rows, seed=seed, balance="age")[0]
        for rows, seed in ((sheet, 1), (sheet[::-1], 1), (sheet, 2))
    )
    assert first.equals(again) and not first.equals(other)


def test_a_recorded_draw_is_never_redrawn(tmp_path, monkeypatch):
    sheet, records = sheet_of(100, 100), tmp_path / "records"
    first = recorded_allocation(records, request_for(tmp_path, sheet))
    stored = (path := records / "allocations/draw_1.json").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr("oncosieve.design.record.allocate", None)
        assert recorded_allocation(records, request_for(tmp_path, sheet[::-1].assign(note="new"))) == first
        assert recorded_allocation(records, request_for(tmp_path, sheet[1:], as_recorded=True)) == first
    for rows, changes, named in (
        (sheet, {"seed": 2}, "seed"),
        (sheet[1:], {}, "ids"),
        (sheet, {"plate_size": 48}, "plate"),
    ):
        for guard in (partial(check_allocation, manifests=tmp_path), recorded_allocation):
            with pytest.raises(InputError, match=f"{named}.*`draw: 2`"):
                guard(records, request_for(tmp_path, rows, **changes))
    with pytest.raises(InputError, match="is gone"):
        check_allocation(tmp_path / "lost", request_for(tmp_path, sheet), manifests=tmp_path)
    second = recorded_allocation(records, request_for(tmp_path, sheet, draw=2))
    assert "D2-S1-pool01" in second["manifest"] and path.read_bytes() == stored
    newer = json.dumps(json.loads(stored) | {"format_version": 2}).encode()
    for content, message in ((stored[:500], "damaged"), (stored.replace(b"A01", b"B01"), "edited"), (newer, "Upgrade")):
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            recorded_allocation(records, request_for(tmp_path, sheet))


def test_a_record_of_format_1_still_opens(tmp_path):
    folder = Path(__file__).parent / "format_1"
    request = request_for(
        tmp_path, pd.read_csv(folder / "sheet.csv"), stages=[{"samples": 1, "pool_size": 2}], balance="age"
    )
    assert recorded_allocation(folder, request)["stage_1_pools"].count("\n") == 9
