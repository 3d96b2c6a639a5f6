"""Trimming: cut from the implementation lists the entries that a selection never uses.

For each primitive and engine, oneDNN has a list of implementation classes, and gives a problem to
the first entry that accepts it. Some lists are maps, with one sublist for each key, such as
(forward, f32, f32, f32). Upstream's options drop whole primitives. Trimming drops single entries,
and with an entry go the sources that only it needs.

An entry is cut if:

- it serves only data types that were left out (`dtypes`, `gpu`);
- its primitive has recorded names, the implementations that a log showed, and the entry is neither
  one of those nor needed beside them (`keeper` for the CPU, and `gpu`);
- no supported CPU would ever pick it (`ladder`, `shadowed`).

`classes` and `families` match a recorded name to entries, and `rivals` adds those that another CPU
could pick in its place. `general` adds the fallbacks for problems that were not recorded, and all
that `--unseen slow` keeps. `gemm_use` says which GEMM kernels the surviving entries call.
"""

from onednn_config.plan.trim.trimmer import Kept, Losses, classes_of, kept_entries, losses, trim

__all__ = ["Kept", "Losses", "classes_of", "kept_entries", "losses", "trim"]
