"""Put a built library in its original's place: in a folder, with a way back, or in a new wheel."""
