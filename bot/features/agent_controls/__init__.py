"""The controls that people know from an agent's terminal: model, effort, plans and compaction."""
