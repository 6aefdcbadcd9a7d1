"""Analyses derived from a prediction: angles, flexibility, restraints, comparisons and series."""
