"""Compile an export, and make of the result a verified folder or wheel."""
