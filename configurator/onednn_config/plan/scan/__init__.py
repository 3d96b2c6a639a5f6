"""Read C++ for its includes and names, and work out which source needs which."""
