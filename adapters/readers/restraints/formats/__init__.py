"""One parser for each restraint format. Each returns a `ParsedFile`."""
