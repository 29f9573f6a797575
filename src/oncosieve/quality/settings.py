"""The `quality` block of the config."""

from pydantic import Field

from oncosieve.settings import Real, Settings, Texts


class QualitySettings(Settings):
    duplicates_above: Real = Field(default=0.95, ge=0.8, le=0.999)
    """Two profiles that correlate more than this, after standardising, are one specimen."""
    own_ids: Texts = ()
    """Validation cohorts that number their samples and patients afresh, so that an equal id means nothing."""
