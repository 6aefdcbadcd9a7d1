"""Atomic writes, the registry of input files, and the manifest of an output directory."""
