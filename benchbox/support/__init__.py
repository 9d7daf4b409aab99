"""Plumbing that every part uses. It knows nothing of models, attacks or results."""
