"""Training data: crops of chains with measured shifts, and of structures with simulated shifts."""
