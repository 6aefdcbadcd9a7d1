"""Assigned NOESY peak lists, as NEF and for CYANA."""
