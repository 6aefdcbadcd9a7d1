"""Training of the pair network, from which `shiftfold fold` derives its potentials."""
