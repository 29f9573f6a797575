"""Numba kernels: arrays in, arrays out. Importing one loads or compiles it, so callers import late."""
