"""Settings that make slow methods quick enough for the contract, from `quick.json` beside each family's tests."""

import json
from pathlib import Path


def quick_settings(method):
    for path in Path(__file__).parent.glob("*/quick.json"):
        if method in (settings := json.loads(path.read_text())):
            return settings[method]
    return {}
