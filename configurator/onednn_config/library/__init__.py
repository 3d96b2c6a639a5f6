"""A built library: its manifest, its verification, its replay of a log, and its size."""
