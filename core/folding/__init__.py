"""Structure calculation in torsion space, from predicted distributions and experimental restraints."""
