"""Aliases of atoms, residues and values, and the shift range of each nucleus."""
