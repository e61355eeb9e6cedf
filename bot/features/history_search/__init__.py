"""The agents' tool that searches a chat's earlier turns."""
