"""The algorithms, which take and return arrays. This package has no user file formats and prints nothing."""

VERSION = "0.3.0"
