"""Who runs the work, on how many threads, and in which parts."""
