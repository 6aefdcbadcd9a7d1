"""One module for each input format. Each returns rows of unparsed fields."""
