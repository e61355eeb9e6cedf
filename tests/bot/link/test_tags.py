"""Tags are stored, and older hosts send them. So a tag may be added here, but never changed."""

import importlib
import pkgutil

import msgspec
import pytest

import bot.link
from bot.link.record import Record

TAGS = {
    "values": """AgentSpec Failure NewCheckout Patience Price Result Retry Rules Sandbox Step
        StepRecord Todo ToolSpec Usage WorkspaceSpec Fullness ChangedFile Position TurnChanges
        Arrival Limits UsageLimit""",
    "commands": """Confirm Decide Hurry Park Ping Release Resumption Shutdown Start Steer Stop
        Suspend ToolAnswer""",
    "events": """Asked Background Event Facts Finished Hello Leaving Offer Progress Resumable
        Retracted Stepped ToolCall Woke""",
    "requests": """Abandon Aside Changes Conversation DropFiles FindConversations FindRepositories
        HandOver InspectWorkspace Kept KeptFiles OnRepository OpenPullRequest Pushed PutFile
        RemoveHome RemoveWorktree Request Response ShowChanges Sweep Weigh Weight
        ListChanges Names Revert Reverted
        AgentCommand FindCommands Catalogue DescribeAgent Model""",
    "repository": """Check Checked Collect Collected Combine Combined Ground Land Landed Propose
        Proposed Show Shown Survey Compare Measure Snapshot Snapshotted
        RunCommand Capture Captured Reopen TakeIn""",
    "publishing": """Fetch Fetched GitLogin Incoming Locate Located Outline Outlined Publish
        Published Upstream""",
    "receipts": "Commit CommitAuthor Squash Traced TraceLine TraceSquash Untraced Written",
    "mcp": "McpServerSpec",
    "jobs": "JobEnded JobStarted ReadJob StopJob",
    "network": "HostGrant HostRefused NetworkRules",
    "skills": "PutSkill Skill SkillFile SkillsWanted",
    "frames": "Command Dial Knock Left Parcel Refuse Report",
}


def records():
    for found in pkgutil.walk_packages(bot.link.__path__, "bot.link."):
        for value in vars(importlib.import_module(found.name)).values():
            is_struct = isinstance(value, type) and issubclass(value, msgspec.Struct)
            if is_struct and value.__module__ == found.name and value is not Record:
                yield value


def test_the_tags_are_the_frozen_ones():
    tags = [record.__struct_config__.tag for record in records()]
    assert sorted(tags) == sorted(" ".join(TAGS.values()).split())
    assert len(set(tags)) == len(tags)
    assert all(issubclass(record, Record) for record in records())


def test_a_record_without_a_tag_cannot_be_defined():
    with pytest.raises(TypeError, match="Novel needs a tag of its own"):

        class Novel(Record, frozen=True):
            pass
