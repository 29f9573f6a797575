"""Cohorts, outcomes and predictions."""
