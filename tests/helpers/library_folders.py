"""Built folders for the tests of library/: made up, or changed copies of a real one."""

import shutil
import subprocess
from types import SimpleNamespace

from onednn_config.selection import choices, manifest
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog

MATMUL = {"workload": "inference", "primitives": "matmul,reorder"}


def promise(folder, *, static=False, extra=None, **said):
    """Give `folder` the manifest of a selection."""
    resolution = resolve(choices.apply(Selection(), said))
    tree = SimpleNamespace(
        version=said.get("onednn", catalog.DEFAULT_RELEASE), sha256="0" * 64, origin="folder"
    )
    manifest.write(folder, resolution, tree, compiler="GNU 12", static=static, extra=extra or {})
    return folder


def copy_of(original, folder):
    """Its own headers and manifest, around a link to the real library."""
    shutil.copytree(original, folder, ignore=shutil.ignore_patterns("libdnnl.*", "lock.toml"))
    (folder / "lib/libdnnl.so.3").symlink_to(original / "lib/libdnnl.so.3")
    return folder


def altered(original, folder, c_code):
    """A copy whose library is the real one, but for the functions that `c_code` defines."""
    library = copy_of(original, folder) / "lib/libdnnl.so.3"
    library.unlink()
    wrap(original / "lib/libdnnl.so.3", original / "include", c_code, library)
    return folder


def wrap(real, include, c_code, library):
    command = ["cc", "-shared", "-fPIC", "-I", include, "-x", "c", "-", "-x", "none", "-o", library]
    linked = ["-Wl,--no-as-needed", real, f"-Wl,-rpath,{real.parent}"]
    subprocess.run([*command, *linked], input=c_code, text=True, check=True)


def after_executing(statement, tensor="DNNL_ARG_DST"):
    """Code for `altered` that runs a C statement each time that a primitive has written `tensor`.

    The statement has that tensor's bytes as `result`, with their `size` and `type`, and `source`.
    """
    return f"""
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include "dnnl.h"
    dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                         int count, const dnnl_exec_arg_t *given) {{
        __typeof__(dnnl_primitive_execute) *real = dlsym(RTLD_NEXT, "dnnl_primitive_execute");
        dnnl_status_t status = real(primitive, stream, count, given);
        char *source = 0, *result = 0;
        const_dnnl_memory_desc_t layout;
        for (int at = 0; at < count; ++at) {{
            dnnl_memory_t memory = given[at].memory;
            if (given[at].arg == DNNL_ARG_SRC)
                dnnl_memory_get_data_handle(memory, (void **)&source);
            if (given[at].arg != {tensor}) continue;
            dnnl_memory_get_data_handle(memory, (void **)&result);
            dnnl_memory_get_memory_desc(memory, &layout);
        }}
        if (!result) return status;
        size_t size = dnnl_memory_desc_get_size(layout);
        dnnl_data_type_t type;
        dnnl_memory_desc_query(layout, dnnl_query_data_type, &type);
        {statement}
        return status;
    }}"""
