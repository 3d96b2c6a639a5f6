"""Find each oneDNN in a file, a wheel or a folder. What is found is only read, and never run."""
