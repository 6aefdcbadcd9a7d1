"""Writers of a series: the summary, tables, and scripts for molecular viewers."""
