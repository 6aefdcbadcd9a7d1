"""The corpus, training of the bundled models, and evaluation. Only network training requires torch."""
