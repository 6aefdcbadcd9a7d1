"""Runners of the bundled networks."""
