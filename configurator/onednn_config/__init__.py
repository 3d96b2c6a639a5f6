"""menuconfig for oneDNN. To select and build from Python, see `onednn_config.api`."""

from onednn_config.builder.installed import cmake_dir, cmake_module_dir, include_dir, library_path

__all__ = ["cmake_dir", "cmake_module_dir", "include_dir", "library_path"]
