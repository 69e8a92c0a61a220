"""Running students' code in a worker process, from which only plain values return."""
