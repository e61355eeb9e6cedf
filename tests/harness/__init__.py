"""The pytest plugins that keep this project's own suite quick. CONTRIBUTING.md explains them."""
