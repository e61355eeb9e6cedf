"""Reads WHEN, in English, Chinese or cron. What could mean two things is refused.

Libraries for dates guess where this must refuse, and none reads a repetition or says where the
task begins. So the phrases are ours, and only cron is a library's.
"""

from bot.base.time_phrases.parts import Unreadable
from bot.base.time_phrases.reader import Reading, read, read_alone

__all__ = ["Reading", "Unreadable", "read", "read_alone"]
