"""Record what a program and its children ask of oneDNN, and leave their input and output alone.

`interposer.c` is preloaded into each process. It turns oneDNN's verbose mode on, and takes the
lines that oneDNN would print into `line_table`, a file that all the processes share. The dynamic
loader's own reports say which oneDNN they loaded.
"""
