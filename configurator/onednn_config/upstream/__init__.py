"""What is known of oneDNN itself: its releases, its source and its C++ text."""
