"""Work out what to compile for a selection, and how. Nothing here runs a compiler.

Upstream's build compiles and links every source, whatever is selected. A plan compiles only the
sources that the selection can reach, many to one run of the compiler, and in a way that lets
different selections share their objects through the compiler's cache.

`planner.Planner` is the way in. It is given the selection's `Resolution`, the source tree, the
commands that upstream's CMake would run (`commands`), and oneDNN's implementation lists after
preprocessing. It then makes the plan in this order:

1. `trim` cuts from each list the entries that the selection never uses.
2. `misses` and `stubs` write two sources of our own. One explains at run time what was cut, and the
   other stands in for APIs that were left out.
3. `rewrites` makes changed copies of some of oneDNN's files, mostly to shrink the library.
4. `scan` reads each file for its includes and names, and `index` joins the results into a graph of
   which source needs which.
5. `components` walks that graph from the public API and the trimmed lists. What it reaches is
   compiled. `list_texts` drops the includes that a list no longer needs, and `opencl_texts` drops
   the OpenCL kernels that no reached code names.
6. `sources` describes each reached source: how hard to optimise it (`roles`), which of the
   selection's macros it sees (`config_views`), and which names it must not see (`lookups`).
7. `units` puts compatible sources into unity groups, each compiled as one file. `option_flags`
   gives a group only the options that it reads, and `line_numbers` keeps upstream's line numbers in
   rewritten text.
8. The result is a `plan.Plan`: plain data, which a build or an export carries out, and which
   `explaining` shows to the user.

Step 4 guesses from the text, and can be wrong on an unfamiliar tree. When a compile or the link
then fails, `corrections` records the lesson, `repair` looks for the missing symbols, and the
planner makes another plan.
"""
