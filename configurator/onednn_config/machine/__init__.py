"""What a library is built with and for: targets, compilers, linkers and binary formats."""
