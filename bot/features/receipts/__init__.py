"""Receipts: who asked for a line of code, in what words, who approved it, and what it cost."""
