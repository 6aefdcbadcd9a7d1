"""Builds fragment libraries."""
