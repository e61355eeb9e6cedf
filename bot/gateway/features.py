"""The one list of features. Their listeners and their starts run in this order."""

from bot.features.agent_controls.feature import FEATURE as AGENT_CONTROLS
from bot.features.agent_tools.feature import FEATURE as AGENT_TOOLS
from bot.features.backups.feature import FEATURE as BACKUPS
from bot.features.catch_up.feature import FEATURE as CATCH_UP
from bot.features.chat_commands.feature import FEATURE as CHAT_COMMANDS
from bot.features.cluster.feature import FEATURE as CLUSTER
from bot.features.command_menu.feature import FEATURE as COMMAND_MENU
from bot.features.console.feature import FEATURE as CONSOLE
from bot.features.feedback.feature import FEATURE as FEEDBACK
from bot.features.flows.feature import FEATURE as FLOWS
from bot.features.history_search.feature import FEATURE as HISTORY_SEARCH
from bot.features.home_page.feature import FEATURE as HOME_PAGE
from bot.features.live_check.feature import FEATURE as LIVE_CHECK
from bot.features.memory.feature import FEATURE as MEMORY
from bot.features.monitoring.feature import FEATURE as MONITORING
from bot.features.network.feature import FEATURE as NETWORK
from bot.features.plugins.feature import FEATURE as PLUGINS
from bot.features.pull_requests.feature import FEATURE as PULL_REQUESTS
from bot.features.reactions.feature import FEATURE as REACTIONS
from bot.features.receipts.feature import FEATURE as RECEIPTS
from bot.features.retention.feature import FEATURE as RETENTION
from bot.features.schedules.feature import FEATURE as SCHEDULES
from bot.features.skills.feature import FEATURE as SKILLS
from bot.features.teams.feature import FEATURE as TEAMS
from bot.features.thread_status.feature import FEATURE as THREAD_STATUS
from bot.features.triggers.feature import FEATURE as TRIGGERS
from bot.features.undo.feature import FEATURE as UNDO
from bot.features.usage_limits.feature import FEATURE as USAGE_LIMITS
from bot.features.waiting.feature import FEATURE as WAITING
from bot.features.workflows.feature import FEATURE as WORKFLOWS
from bot.router.feature import FEATURE as ROUTER
from bot.sessions.feature import FEATURE as SESSIONS

FEATURES = (
    SESSIONS,
    ROUTER,
    USAGE_LIMITS,  # It hears of a failed turn before any feature can start the next.
    UNDO,  # A turn waits for an undo before any plugin hears of it.
    # These two start early, since another feature's start may end a turn.
    PLUGINS,
    CLUSTER,
    CHAT_COMMANDS,
    COMMAND_MENU,
    AGENT_CONTROLS,
    AGENT_TOOLS,
    NETWORK,
    REACTIONS,
    THREAD_STATUS,
    HOME_PAGE,
    FEEDBACK,
    FLOWS,
    PULL_REQUESTS,
    SKILLS,
    MEMORY,
    HISTORY_SEARCH,
    WORKFLOWS,
    WAITING,
    RECEIPTS,
    TEAMS,
    SCHEDULES,
    TRIGGERS,
    MONITORING,
    LIVE_CHECK,
    CATCH_UP,
    RETENTION,
    BACKUPS,
    CONSOLE,
)
COMMANDS = [command for feature in FEATURES for command in feature.commands]
