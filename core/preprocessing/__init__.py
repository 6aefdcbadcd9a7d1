"""Reference shifts, and the checks and corrections that are applied before any method runs."""
