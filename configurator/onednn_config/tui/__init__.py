"""The Textual menu. Nothing is imported here, so that `background` starts without Textual."""
