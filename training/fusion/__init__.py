"""Trains the fusion network. Requires torch.

Without torch, its classes are untyped; the `type: ignore` comments in this package apply only to that case.
"""
