"""Run the problems of a verbose log on a built library."""
