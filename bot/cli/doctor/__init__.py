"""`crewline doctor`: checks an installation, and names a fix for each failure."""
