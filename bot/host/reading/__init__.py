"""What a turn that may only read is given: commands that the host runs, and its instructions."""
