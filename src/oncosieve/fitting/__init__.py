"""Array-level fitters that several methods share."""
