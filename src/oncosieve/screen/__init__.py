"""Per-feature tests."""
