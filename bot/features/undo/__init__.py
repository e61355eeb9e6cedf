"""The files that a turn changed, on its card, and taking a turn back."""
