"""A calculated structure as coordinate files, NEF, JSON, a table, a figure, a summary and a report."""

SCHEMA = "shiftfold.fold/1"
