"""The everyday commands and buttons, with a module for each family."""
