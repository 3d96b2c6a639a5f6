"""What every part needs: errors, files, processes, progress and the cache."""
