"""Reproducible discovery-to-validation studies on high-dimensional cancer data."""
