"""A folder that is taken for oneDNN's source, and holds none of it."""


def fake_source(root, release):
    for name in (
        "include/oneapi/dnnl/dnnl_config.h.in",
        "src/common/impl_registration.hpp",
        "src/cpu/platform.hpp",
        "cmake/options.cmake",
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / "CMakeLists.txt").write_text(f'set(PROJECT_VERSION "{release}")\n')
    return root
