"""The base of every block of the config."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from oncosieve.errors import suggest


class Settings(BaseModel):
    """Frozen settings that refuse an unknown key and suggest the nearest known one."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,  # a job pays only for the settings it parses
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, given: Any) -> Any:
        if given is None:  # a key with nothing after it
            return {}
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}. {suggest(str(key), cls.model_fields)}")
        return given

    def plain(self) -> dict[str, Any]:
        """As dicts, lists and scalars: the only parameters whose changes Snakemake notices."""
        return self.model_dump(mode="json")


NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"


def _fit_for_a_folder(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(f"{name!r} will name a folder: use up to 64 letters, digits, dots, dashes and underscores.")
    return name


def _as_text(given: Any) -> Any:
    """YAML reads `no`, `1` and `2020-01-31` as other types, though they may well be labels."""
    if isinstance(given, bool):
        return str(given).lower()
    return given if given is None or isinstance(given, list | dict) else str(given)


def as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _not_boolean(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError("give a number, not yes or no.")
    return given


Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Name = Annotated[Text, AfterValidator(_fit_for_a_folder)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Real = Annotated[float, BeforeValidator(_not_boolean)]
