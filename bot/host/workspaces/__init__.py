"""The folders that agents work in, from the making of a checkout to its removal."""
