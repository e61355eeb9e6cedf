"""Reads WHEN, in English, Chinese or cron. A phrase is understood whole, or comes with a doubt.

Libraries for dates guess where this must ask, and none reads a repetition or says where the
task begins. So the phrases are ours, and only cron is a library's.
"""

from bot.base.time_phrases.parts import Doubt, Unreadable
from bot.base.time_phrases.reader import Reading, Understanding, read, read_alone, read_with_task

__all__ = [
    "Doubt",
    "Reading",
    "Understanding",
    "Unreadable",
    "read",
    "read_alone",
    "read_with_task",
]
