"""Resampling plans, metrics and their intervals, multiplicity."""
