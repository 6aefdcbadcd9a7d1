"""NOESY peaks against a shift list: axes, candidate assignments, restraints, and agreement with a structure."""
