"""The list of features is the only way in, and what is stored keeps its tag."""

import importlib
import pkgutil

import pytest
from msgspec import Struct

import bot
from bot.core.commands import ButtonHandler, Command
from bot.core.jobs import Job
from bot.core.registry import Registry, tag_of
from bot.core.tools import Tool
from bot.features.flows.plan import Plan
from bot.features.plugins.calls import Continuation
from bot.features.plugins.manager import Plugins
from bot.features.skills.feature import in_use as skills_in_use
from bot.features.triggers.feature import starting_workflows, watching
from bot.gateway.features import FEATURES

# Databases hold these. Add to them freely, but change or remove one only with a migration.
TAGS = {
    Job: """adopt anchor ask_agent await_card birth blame check_presence checkout deferred_call diff
        digest drop_files expire fact_proposal fetch_talk find_sessions fire_schedules flow_abandon
        flow_look flow_request flow_retire help index_history inspection list_changes list_skills
        look_up_command mirror offer_skills_update pick_by_link plugin_timer prepare publish_home
        pull_delete_branch pull_diff pull_merge pull_request pull_request_allowed pull_request_ask
        pull_request_release pull_stage read_chat read_job_output read_links read_turn
        refresh_skills reload remind restore_redraw_card restore_tell_chat restore_tell_owners
        retire_link retire_spares revert review_look_up schedule_called schedule_proposal
        schedule_typed search search_history set_timer slow_watch_search terminal tidy title topic
        usage_limit_review usage_limit_zone wait_due webhook_run webhook_runs welcome withdraw
        workflow_deadline workflow_draft wrap_up""",
    Plan: "dispatch goal merge pull_review race review session_review spec_review workflow",
    Continuation: """before_turn manual_run plugin_remark plugin_reply policy_check scheduled_run
        tool_result""",
}


@pytest.fixture(scope="module")
def registry():
    registry = Registry()
    for feature in (
        *FEATURES,
        Plugins().as_feature(),
        watching(),
        starting_workflows(),
        skills_in_use(),
    ):
        feature.add_to(registry)
    return registry


@pytest.fixture(scope="module")
def declared():
    """Every value at the top of a module of the layers that declare things."""
    modules = (
        importlib.import_module(found.name)
        for layer in ("core", "sessions", "router", "features")
        for found in pkgutil.walk_packages([f"{bot.__path__[0]}/{layer}"], f"bot.{layer}.")
    )
    return [value for module in modules for value in vars(module).values()]


@pytest.mark.parametrize("kind", [Command, ButtonHandler, Tool])
def test_every_declaration_is_listed_by_a_feature(registry, declared, kind):
    found = {id(value): value.name for value in declared if isinstance(value, kind)}
    assert sorted(found.values()) == sorted(registry.named(kind))


@pytest.mark.parametrize("base", TAGS)
def test_every_stored_class_is_listed_and_keeps_its_tag(registry, declared, base):
    classes = {value for value in declared if isinstance(value, type) and issubclass(value, base)}
    classes = {
        shape for shape in classes if shape.__struct_config__.tag or not shape.__subclasses__()
    }
    assert {registry.stored_types[tag_of(shape)] for shape in classes} == classes
    assert sorted(map(tag_of, classes)) == TAGS[base].split()


def test_a_class_without_a_tag_of_its_own_is_refused():
    class Untagged(Struct):
        pass

    class First(Struct, tag="first"):
        pass

    class Heir(First):
        pass

    with pytest.raises(AssertionError, match="Untagged needs a tag"):
        Registry().add((), [Untagged], ())
    with pytest.raises(AssertionError, match="Heir has the tag of First"):
        Registry().add((), [First, Heir], ())
