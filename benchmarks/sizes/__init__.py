"""The parts of measure_sizes.py."""
