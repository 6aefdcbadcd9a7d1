"""Readers of shift lists, sequences, structures and profiles, and the steps that they share."""
