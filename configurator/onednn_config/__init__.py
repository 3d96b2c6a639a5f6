"""menuconfig for oneDNN."""
