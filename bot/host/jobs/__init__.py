"""Long commands that an agent starts with a tool, and that outlive its turn and its process."""
