"""The documented import path of `rosetta_kit`."""

from shiftfold.api.rosetta import rosetta_kit

__all__ = ["rosetta_kit"]
