"""Stored rows, and every figure, rank and flag that follows from them. Nothing here imports torch."""
