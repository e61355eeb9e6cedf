"""The platform's own status and title on each thread in which an agent works."""
