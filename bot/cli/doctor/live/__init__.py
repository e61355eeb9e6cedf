"""`crewline doctor --live`: has each bot checked in a real chat, and shows the results."""
