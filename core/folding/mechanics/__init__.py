"""The molecule as a tree of rigid groups, and minimization over its torsions."""
