"""The reference to the config, generated from the settings themselves.

`python -m oncosieve.study.reference` prints it as Markdown.
"""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from oncosieve.data.kinds import ALL_OUTCOMES
from oncosieve.models.learner import Learner
from oncosieve.models.registry import LEARNERS
from oncosieve.normalize.registry import STEPS
from oncosieve.normalize.step import Step
from oncosieve.settings import Settings
from oncosieve.study.config import Study


def _explanations(settings: type[Settings]) -> dict[str, str]:
    """The string under each field. Pydantic can collect these, but would then read the source at every start."""
    found = {}
    for owner in reversed(settings.__mro__[: settings.__mro__.index(Settings)]):
        if issubclass(owner, Settings):
            definition: Any = ast.parse(inspect.getsource(owner)).body[0]
            for field, below in pairwise(definition.body):
                if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                    found[ast.unparse(field.target)] = " ".join(ast.literal_eval(below.value).split())
    return found


def _within(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _within(argument)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, (), {}):
        return ""
    return "`" + json.dumps(to_jsonable_python(field.default)).replace('"', "") + "`"


def _rows(settings: type[Settings], skipped: set[str]) -> Iterator[tuple[str, str, str]]:
    explanations = _explanations(settings)
    for name, field in settings.model_fields.items():
        if name not in skipped:
            literals = (get_args(part) for part in _within(field.annotation) if get_origin(part) is Literal)
            choices = ", ".join(f"`{choice}`" for each in literals for choice in each)
            yield name, _default(field), f"{choices and f'One of {choices}.'} {explanations.get(name, '')}".strip()


def _summary(settings: type[Settings]) -> str:
    return " ".join(inspect.cleandoc(vars(settings).get("__doc__") or "").split("\n\n")[0].split())


def _outcomes(learner: type[Learner]) -> str:
    return "all" if set(learner.outcomes) == set(ALL_OUTCOMES) else ", ".join(learner.outcomes)


def _table(settings: type[Settings], skipped: set[str]) -> str:
    rows = [
        f"| `{name}` | {default} | {text.replace('|', '&#124;')} |" for name, default, text in _rows(settings, skipped)
    ]
    return "\n".join(["| key | default | meaning |", "| --- | --- | --- |", *rows]) if rows else ""


def _blocks(settings: type[Settings], path: str, seen: set[type]) -> Iterator[str]:
    for name, field in settings.model_fields.items():
        for part in _within(field.annotation):
            is_block = get_origin(part) is None and isinstance(part, type) and issubclass(part, Settings)
            if is_block and part not in seen and not issubclass(part, Learner | Step):
                seen.add(part)
                yield from (f"### `{path}{name}`", _summary(part), _table(part, set()))
                yield from _blocks(part, f"{path}{name}.", seen)


def reference() -> str:
    shared = set(Learner.model_fields)
    parts = [
        "# Config reference",
        "Generated from the settings by `make docs`. [The guide](../config/README.md) shows how they fit together.",
        "## Study",
        _table(Study, set()),
        *_blocks(Study, "", set()),
        "## Normalization steps",
    ]
    for name, step in STEPS.items():
        parts += [f"### `{name}`", _summary(step), _table(step, set())]
    parts += ["## Methods", "Every model takes these keys.", _table(Learner, set())]
    for name, learner in LEARNERS.items():
        parts += [f"### `{name}`", f"{_summary(learner)} Outcomes: {_outcomes(learner)}.", _table(learner, shared)]
    return "\n\n".join(filter(None, parts)) + "\n"


def method_list() -> str:
    """Each method with its outcomes and settings, for the terminal."""

    def settings(learner: type[Settings], skipped: set[str]) -> Iterator[str]:
        for name, default, text in _rows(learner, skipped):
            line = f"{name}{default and f' = {default}'}{text and f': {text}'}".replace("`", "")
            yield textwrap.fill(line, 100, initial_indent="    ", subsequent_indent="        ")

    lines = ["Every method takes:", *settings(Learner, {"method"})]
    for name, learner in LEARNERS.items():
        lines += [
            "",
            f"{name} (outcomes: {_outcomes(learner)})",
            textwrap.indent(textwrap.fill(_summary(learner), 98), "  "),
        ]
        lines += settings(learner, set(Learner.model_fields))
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
