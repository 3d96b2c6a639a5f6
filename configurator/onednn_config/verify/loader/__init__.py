"""Load a built library in a child process, and call its C API."""
