"""Apart from the kernels, so that a model can be built without importing numba."""

UNITS = 100
"""The width of an LSTM layer. The kernels are compiled for it."""
