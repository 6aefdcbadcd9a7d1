"""Structures against experimental restraints: violations, alignment tensors, and scores for ranking."""
