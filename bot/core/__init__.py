"""The gateway's mechanisms: the transaction, jobs, the registry, access, delivery and alerts."""
