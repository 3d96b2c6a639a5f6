"""Libraries and programs of a few lines, for what only reads their ELF."""

import subprocess

NAME = "libdnnl.so.3.6"


def c_binary(out, code, *flags, compiler="cc"):
    command = [compiler, "-fPIC", "-x", "c", "-", "-x", "none", "-o", out, *flags]
    subprocess.run(command, input=code, text=True, check=True)
    return out


def shaped_like_onednn(out, functions, *flags, version="3, 7, 2", runtime=2):
    """A library with a version and some names."""
    code = "struct v { int a, b, c; const char *hash; unsigned cpu, gpu; };\n"
    code += (
        f'const void *dnnl_version() {{ static const struct v v = {{{version}, "N/A", {runtime}}};'
    )
    code += "return &v; }\n" + "".join(f"void dnnl_{name}() {{}}\n" for name in functions)
    return c_binary(out, code, "-shared", f"-Wl,-soname,{NAME}", *flags)


def caller(out, functions, *flags, compiler="cc"):
    code = "".join(f"void dnnl_{name}();" for name in functions) + "int main() {"
    code += "".join(f"dnnl_{name}();" for name in functions) + "}"
    return c_binary(out, code, *flags, compiler=compiler)
