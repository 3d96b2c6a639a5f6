"""Record a program, build the library that it needs, and run the program on that."""
