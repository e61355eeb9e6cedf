"""Follows a pull request: its card, the turns that it starts, the merge, and the tidying up."""
