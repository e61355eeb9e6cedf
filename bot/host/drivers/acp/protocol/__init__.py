"""The parts of the Agent Client Protocol that every flavour uses."""
