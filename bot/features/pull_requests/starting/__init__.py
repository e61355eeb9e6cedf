"""Starting from a link to an issue or a pull request, or on an existing branch."""
