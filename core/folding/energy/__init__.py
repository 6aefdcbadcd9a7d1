"""The energy terms. Energies are in units of negative log probability."""
