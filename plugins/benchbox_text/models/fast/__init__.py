"""Quicker ways to the logits that a plain forward pass gives."""
