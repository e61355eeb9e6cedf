"""The slash commands and skills that a repository gives its agents."""
