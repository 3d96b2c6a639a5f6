"""`verify --against`: hold a library to a whole oneDNN, on seeded problems and on many machines.

`generator` and `variations` make the problems from `draws`. `places` lists the real, emulated and
simulated machines, and runs `probe` on both libraries there. `judge` compares the two answers, and
`shrinker` makes a failure small. `comparer` takes those steps in order, and gives a `report`.
"""
