"""The keys of the config's `risk` block that concern the choice of a model and its use."""

from oncosieve.settings import Settings


class DecisionSettings(Settings):
    pass
