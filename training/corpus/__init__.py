"""Reading, cleaning and building corpus records."""
