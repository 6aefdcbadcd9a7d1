"""The points of a series: their order and concentrations, from options, file names or a table."""
