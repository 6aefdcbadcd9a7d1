"""Nuclei, residue topology and atom names, each defined once."""
