"""File formats to and from a Cohort."""
