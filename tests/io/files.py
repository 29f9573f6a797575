"""One small study, and ways to write and read it."""

import numpy as np
import pandas as pd

from oncosieve.io.ingest import read_cohort
from oncosieve.io.sources import Ingest

SAMPLES = ["001", "01", "1", "NA", "P-05", "Zoë"]
FEATURES = ["007", "1e5", "ESR1", "NA", "TP53", "nan"]
CLASSES = ["A", "B", "A", "B", "B", "A"]
VALUES = np.random.default_rng(0).normal(2, 4, (6, 6)).round(2)
VALUES[2, 3] = np.nan
TABLE = pd.DataFrame(VALUES, pd.Index(FEATURES, name="gene"), SAMPLES)
SHEET = pd.DataFrame({"sample": SAMPLES, "class": CLASSES})


def tsv(table=TABLE, **options):
    return table.to_csv(**{"sep": "\t", "lineterminator": "\n"} | options)


def sheet_with(**columns):
    return tsv(SHEET.assign(**columns), index=False)


def write(path, content):
    if callable(content):
        content(path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def settings(folder, table=None, sheet=None, name="table.txt", source=(), **keys):
    files = {
        "features": write(folder / name, tsv() if table is None else table),
        "samples": write(folder / "sheet.txt", sheet_with() if sheet is None else sheet),
    }
    usual = {"assay": "log", "outcome": {"type": "multiclass", "column": "class"}}
    return Ingest.model_validate(usual | {"source": files | dict(source)} | keys)


def read(*arguments, **keys):
    return read_cohort(settings(*arguments, **keys), discovery=True)


def assert_clean(cohort, values=VALUES):
    block = cohort.blocks["features"]
    assert cohort.samples.tolist() == block.samples.tolist() == SAMPLES
    assert cohort.outcome.columns()["observed"].tolist() == CLASSES
    assert block.features.tolist() == FEATURES
    np.testing.assert_array_equal(block.values, values.astype(np.float32), strict=True)


def gct(table=TABLE):
    described = table.assign(Description="na").set_index("Description", append=True)
    return f"#1.2\n{table.shape[0]}\t{table.shape[1]}\n{tsv(described)}"


def geo(table=TABLE, characteristics=()):
    lines = [("geo_accession", table.columns), *(("characteristics_ch1", cells) for cells in characteristics)]
    header = "".join(f"!Sample_{key}\t" + "\t".join(f'"{cell}"' for cell in cells) + "\n" for key, cells in lines)
    body = tsv(table, quoting=2)
    return f'!Series_title\t"A study"\n\n{header}!series_matrix_table_begin\n{body}!series_matrix_table_end\n'


def h5ad(table=TABLE, store=np.asarray, obs=None):
    import anndata

    def save(path):
        values, var = table.to_numpy().T, pd.DataFrame(index=table.index.rename(None))
        samples = pd.DataFrame(obs, index=table.columns)
        anndata.AnnData(store(values), samples, var, layers={"twice": 2 * values}).write_h5ad(path)

    return save


def plink(table, **fields):
    from bed_reader import to_bed

    return lambda path: to_bed(path, table.to_numpy().T.copy(), {"iid": table.columns, "sid": table.index} | fields)
