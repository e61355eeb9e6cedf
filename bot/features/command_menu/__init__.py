"""The menu of commands, on the platforms that have one."""
