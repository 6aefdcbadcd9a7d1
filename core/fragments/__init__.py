"""Fragment picking: the library, the scores, the candidate search and the final selection."""
