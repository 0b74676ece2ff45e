"""The facade: `Network`, whose short methods delegate to `tasks`. One file for each group of methods."""
