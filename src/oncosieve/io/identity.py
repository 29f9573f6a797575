"""Ids that are repeated or spoilt, and the headings that ids usually have."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

ID_HEADINGS = {"id", "idref", "feature", "featureid", "geneid", "probe", "probeid", "probesetid", "sample", "sampleid"}
PERSON_HEADINGS = {"id", "patient", "patientid", "subject", "subjectid", "barcode"}
ROW_NUMBERS = {"", "x", "v1", "unnamed0", "index", "idx", "row", "no"}
_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
_DATE = re.compile(
    rf"\d\d?[-./ ]+{_MONTH}\.?(?:[-./ ]+\d{{2,4}})?|{_MONTH}[-./ ]\d\d?"
    r"|(?:(?:19|20)\d\d-\d\d-\d\d|\d\d?[./]\d\d?[./](?:19|20)?\d\d)(?:[ T]0?0:00(?::00)?)?",
    re.IGNORECASE,
)


def counts_rows(cells: list[str]) -> bool:
    return any(cells == [str(row + start) for row in range(len(cells))] for start in (0, 1))


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def date_like(names: Sequence[str]) -> list[str]:
    """What a spreadsheet makes of genes such as MARCH1 and SEPT2: dates, or among symbols their serial numbers."""
    digits = [name for name in names if name.isdigit()]
    serials = [name for name in digits if len(name) == 5 and "35000" < name < "55000"]
    return sorted({*filter(_DATE.fullmatch, names), *(serials if 20 * len(digits) <= len(names) else ())})
