"""Where a built library's bytes go, and how many a selection would have."""
