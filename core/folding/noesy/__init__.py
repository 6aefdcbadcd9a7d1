"""A structure from unassigned NOESY peaks, by cycles of assignment and calculation."""
