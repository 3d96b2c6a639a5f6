"""Set a problem up on a loaded library, and judge its numbers by the one set of references."""
