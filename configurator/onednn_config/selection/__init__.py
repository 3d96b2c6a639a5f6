"""What was asked for and what follows from it, and the files that store or suggest a selection."""
