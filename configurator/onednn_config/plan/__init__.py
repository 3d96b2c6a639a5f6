"""What to compile for a selection, and how. Nothing here runs a compiler."""
