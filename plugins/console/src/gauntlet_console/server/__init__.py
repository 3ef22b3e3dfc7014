"""The console's server: its command, address, secrets, access control and timer."""
