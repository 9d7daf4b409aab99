"""Keeps finished work under a key that covers all that decided it."""
