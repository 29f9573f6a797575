"""Learners, the Recipe that tunes them, and the locked file."""
