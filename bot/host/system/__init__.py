"""Runs programs and reaches files on this machine, in a sandbox or outside one."""
