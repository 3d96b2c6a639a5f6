"""GPUs that Intel's OpenCL driver pretends to have."""
