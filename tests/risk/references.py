import json

from tests.studies import ROOT


def reference(name):
    return json.loads((ROOT / f"tests/reference/risk/{name}.json").read_text())
