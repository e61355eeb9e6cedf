"""One folder for each feature. `feature.py` in each lists all that the feature adds."""
