"""What the pages show, read from a run's files and from git. Nothing here knows of HTTP."""
