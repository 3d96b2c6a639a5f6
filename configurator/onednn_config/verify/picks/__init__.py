"""Ask a whole oneDNN what it picks for a log's problems on each CPU, so a trim can keep that."""
