"""A running turn, and what it has to show."""
