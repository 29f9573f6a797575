"""Penalized regression."""
