"""The process: its command, address, secrets, guard and timer."""
