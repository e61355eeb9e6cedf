"""Everything we say leaves through here: stored first, then sent until it has arrived."""
