"""One module for each job, with its options class and its function. Every interface calls these.

The commands import a job's module to build their flags, so it imports numpy and the adapters only inside its functions.
"""
