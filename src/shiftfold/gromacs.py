"""The documented import path of `gromacs_restraints`."""

from shiftfold.api.gromacs import gromacs_restraints

__all__ = ["gromacs_restraints"]
