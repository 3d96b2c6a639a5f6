"""Work out what to compile for a selection, and how. Nothing here runs a compiler.

Upstream's build compiles and links every source, whatever is selected. A plan compiles only the
sources that the selection can reach, many to one run of the compiler, and in a way that lets
different selections share their objects through the compiler's cache.

`planner.make_plan` is the way in. It takes the `inputs`, asks `upstream_cmake` for the `commands`
that upstream's build would run, and has oneDNN's implementation lists preprocessed. Then:

1. `trim` cuts from each list the entries that the selection never uses.
2. `misses` and `stubs` write two sources of our own. One explains at run time what was cut, and the
   other stands in for APIs that were left out.
3. `rewrites` makes changed copies of some of oneDNN's files, mostly to shrink the library, and
   `line_numbers` keeps upstream's line numbers in them.
4. `scan` reads each file for its includes and names, and follows them from the public API and the
   trimmed lists. What it reaches is compiled. `list_texts` drops the includes that a list no longer
   needs, and `opencl_texts` drops the OpenCL kernels that no reached code names.
5. `unity` decides how hard to optimise each reached source, and puts compatible sources into
   groups, each compiled as one file.
6. The result is a `plan.Plan`: plain data, which an export carries out, and which `explanations`
   shows to the user.

Steps 4 and 5 guess from the text, and can be wrong on an unfamiliar tree. The link or a compile
then fails, and the error names the setting that turns the guess off: `compile` or `grouping`.
"""
