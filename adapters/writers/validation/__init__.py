"""A structure's agreement with experimental restraints: as JSON, a summary, tables and a figure."""
