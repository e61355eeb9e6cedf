"""`crewline doctor --live`: tries each call that the bot relies on, in a real chat."""
