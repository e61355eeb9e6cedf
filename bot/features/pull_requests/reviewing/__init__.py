"""`/review LINK`: an agent reviews a pull request, and a click posts its findings there."""
