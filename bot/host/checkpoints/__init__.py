"""Records what each turn changes in its folder, and puts that back on request."""
