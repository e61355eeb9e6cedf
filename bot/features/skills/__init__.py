"""Skills that every agent gets, from folders and git repositories."""
