"""A plan as a source tree, with CMake and Bazel files from one table of flags."""
