"""The config's `outcome` block."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from oncosieve.data.prediction import OutcomeKind
from oncosieve.settings import Real, Settings, Text, Texts, Whole, as_list

_FOLLOW_UP = {"event_value", "competing_value", "censored_value"}
# For each form of outcome: the keys it needs, and the others it may have.
_KEYS = {
    "binary outcome": ({"column", "positive"}, {"negative", "prevalence"}),
    "binary outcome at a horizon": ({"time", "event", "horizon"}, _FOLLOW_UP | {"prevalence"}),
    "multiclass outcome": ({"column"}, set()),
    "continuous outcome": ({"column"}, set()),
    "count outcome": ({"column"}, {"exposure", "offset"}),
    "survival outcome": ({"time", "event"}, _FOLLOW_UP | {"entry", "horizons", "risk_groups"}),
}


class OutcomeSettings(Settings):
    type: OutcomeKind
    column: Text | None = None
    """The sheet's column that holds a class, a number or a count."""
    positive: Texts = ()
    """The class, or classes, whose probability is the score."""
    negative: Texts = ()
    """Needed only to merge several classes into the negative one."""
    prevalence: Real | None = Field(default=None, gt=0, lt=1)
    """The share of the positive class in the population, where the study sampled cases and controls."""
    exposure: Text | None = None
    """The column of time or size that a count accrued over."""
    offset: Text | None = None
    """The same, as its natural logarithm."""
    time: Text | None = None
    """The column of follow-up times."""
    event: Text | None = None
    """The column that says how follow-up ended."""
    event_value: Texts = ()
    """Needed unless the column is plainly 0 and 1."""
    competing_value: Texts = ()
    """The status of an event that rules out the event of interest."""
    censored_value: Texts = ()
    """Needed only when several values mean censored."""
    entry: Text | None = None
    """The column of times at which follow-up began."""
    horizon: Real | None = Field(default=None, gt=0)
    """Makes the outcome binary: an event by this time, or none."""
    horizons: Annotated[tuple[Annotated[Real, Field(gt=0)], ...], BeforeValidator(as_list)] = ()
    """When survival is predicted and judged. By default, up to three round times that the follow-up supports."""
    risk_groups: Whole | None = Field(default=None, ge=2, le=5)
    """By default 2."""

    @model_validator(mode="after")
    def _keys_fit_the_type(self) -> Self:
        given = {key for key, value in self if value not in (None, ()) and key != "type"}
        form = f"{self.type} outcome" + " at a horizon" * (self.type == "binary" and bool(given & {"time", "horizon"}))
        needed, optional = _KEYS[form]
        if absent := sorted(needed - given):
            raise ValueError(f"a {form} needs `{'` and `'.join(absent)}`. Add it.")
        if extra := sorted(given - needed - optional):
            raise ValueError(f"a {form} takes no `{extra[0]}`. Remove it, or change `type`.")
        if self.exposure and self.offset:
            raise ValueError("give `exposure` or `offset`, not both.")
        return self
