"""Opens pull requests on a forge, and follows each until it is merged or closed."""
