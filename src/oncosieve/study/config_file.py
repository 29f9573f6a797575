"""Mistakes in a config file that Snakemake would report without a place, or pass over."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from oncosieve.errors import InputError


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    def compose_mapping_node(self, anchor: str | None) -> Any:
        mapping, seen = super().compose_mapping_node(anchor), set()
        for key, _ in mapping.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key {key.value!r} is given twice, and the first would be ignored"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return mapping


def check_config_file(path: str) -> None:
    if not Path(path).is_file():  # a pipe can be read only once, and Snakemake names a missing file
        return
    try:
        text = Path(path).read_text(encoding="utf-8")
        with suppress(ValueError):
            json.loads(text)
            text = text.replace("\t", " ")  # the one thing that JSON allows and YAML does not
        yaml.load(text, _Loader)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        mark, start = error.problem_mark, error.context_mark
        within = f", {error.context} that starts on line {start.line + 1}" if start else ""
        raise InputError(
            f"{path}, line {mark.line + 1}, column {mark.column + 1}: {error.problem}{within}. "
            "YAML needs each key once, indentation by spaces, and brackets and quotes closed."
        ) from None
    except (yaml.YAMLError, ValueError) as error:  # a control character, or a date that no calendar has
        raise InputError(f"{path}: {str(error).splitlines()[0]}. Correct it, or put it in double quotes.") from None
