"""The list of the everyday commands and buttons."""

from bot.core.feature import Feature
from bot.features.chat_commands import (
    access,
    chat,
    configuration,
    help_command,
    info,
    my_sessions,
    permissions,
    sessions,
    spend,
    stopping,
    terminal,
    turns,
    workspaces,
)

FEATURE = Feature(
    commands=(
        *(
            access.pair,
            access.whoami,
            access.who,
            access.grant,
            access.revoke,
            access.member,
            access.open_chat,
            access.audit,
        ),
        *(
            chat.agent,
            chat.instructions,
            chat.reply_mode,
            chat.set_when_busy,
            chat.language,
        ),
        configuration.reload,
        *(help_command.show_help, info.status),
        *(permissions.mode, permissions.permissions),
        *(
            sessions.new,
            sessions.topic,
            sessions.group,
            sessions.close,
            sessions.resume,
            sessions.list_sessions,
            sessions.rename,
            sessions.restart,
        ),
        *(spend.usage, spend.budget),
        *(terminal.terminal, terminal.adopt, terminal.fork),
        stopping.stop,
        *(turns.show_queue, turns.continue_latest),
        *(workspaces.repo, workspaces.diff),
    ),
    buttons=(
        *(access.revoke_this, access.answer_request),
        *(permissions.allow, permissions.allow_turn, permissions.always_allow, permissions.keep),
        *(permissions.deny, permissions.answer),
        sessions.close_this,
        *(stopping.stop_this, stopping.stop_background),
        *(turns.continue_this, turns.send_now),
        *(workspaces.pick_this, workspaces.diff_this),
    ),
    jobs=(
        configuration.Reload,
        help_command.ShowHelp,
        my_sessions.FindSessions,
        terminal.Adopt,
        terminal.Terminal,
    ),
)
