"""Prove that a built library does what its manifest promises."""
