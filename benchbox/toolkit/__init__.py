"""Helpers that only plugins call."""
