"""The error codes in Slack's reference for the methods that we call, by what they mean to us."""

BAD_TOKEN = frozenset(
    {
        *("account_inactive", "invalid_auth", "not_allowed_token_type", "not_authed"),
        *("token_expired", "token_revoked"),
    }
)

PASSING = frozenset(
    {
        *("message_limit_exceeded", "rate_limited", "ratelimited", "request_timeout"),
        *("external_channel_migrating", "org_login_required", "team_added_to_org"),
        *("edit_conflict", "service_unavailable", "streaming_state_conflict", "update_failed"),
        *("fetch_members_failed", "file_update_failed"),
    }
)

UNCERTAIN = frozenset({"fatal_error", "internal_error"})

GONE = frozenset(
    {
        # The conversation
        *("channel_not_found", "invalid_channel", "is_archived", "is_inactive", "not_in_channel"),
        # The thread, which includes one that takes no replies
        *("cannot_reply_to_message", "thread_locked", "thread_not_found"),
        *("restricted_action_non_threadable_channel", "restricted_action_thread_locked"),
        # The message, the file or the person
        *("file_deleted", "file_is_deleted", "file_not_found", "message_not_found"),
        *("user_disabled", "user_not_found"),
    }
)

FINAL = frozenset(
    {
        # Every method
        *("access_denied", "accesslimited", "deprecated_endpoint", "ekm_access_denied"),
        *("enterprise_is_restricted", "invalid_arg_name", "invalid_arguments", "invalid_array_arg"),
        *("invalid_charset", "invalid_form_data", "invalid_post_type", "method_deprecated"),
        *("missing_argument", "missing_post_type", "no_permission", "team_access_not_granted"),
        *("team_not_found", "two_factor_setup_required", "unknown_method"),
        # apps.connections.open
        *("forbidden_team", "insecure_request", "missing_args"),
        # assistant.threads.setStatus
        *("feature_disabled", "feature_not_enabled", "invalid_thread_ts", "not_agent_app"),
        # bots.info, users.* and usergroups.users.list
        *("bot_not_found", "no_such_subteam", "paid_teams_only", "plan_upgrade_required"),
        *("user_not_visible", "users_not_found"),
        # chat.postMessage and chat.update
        *("app_access_restricted", "block_mismatch", "cant_update_message", "edit_window_closed"),
        *("invalid_blocks", "invalid_blocks_format", "invalid_metadata_format"),
        *("invalid_metadata_schema", "messages_tab_disabled", "metadata_must_be_sent_from_app"),
        *("metadata_too_large", "msg_blocks_too_long", "msg_too_long", "no_text"),
        *("restricted_action", "restricted_action_read_only_channel", "cannot_dm_bot"),
        *("restricted_action_thread_only_channel", "slack_connect_canvas_sharing_blocked"),
        *("slack_connect_file_link_sharing_blocked", "slack_connect_lists_sharing_blocked"),
        # chat.postEphemeral, agents.sessions.* and views.publish
        *("user_not_in_channel", "session_not_found", "thread_ts_not_allowed"),
        *("thread_ts_required", "not_enabled", "view_too_large"),
        # chat.delete
        *("cant_delete_message", "compliance_exports_prevent_deletion"),
        # conversations.create, rename and archive
        *("already_archived", "cannot_create_channel", "cant_archive_general"),
        *("cant_archive_required", "invalid_name", "invalid_name_maxlength", "name_taken"),
        *("invalid_name_punctuation", "invalid_name_required", "invalid_name_specials"),
        *("not_authorized", "too_many_convos_for_app_on_team", "too_many_convos_for_team"),
        # conversations.invite and open
        *("already_in_channel", "cant_invite", "cant_invite_self", "invalid_user_combination"),
        *("invitee_cant_see_channel", "no_external_invite_permission", "no_user"),
        *("org_user_not_in_team", "ura_max_channels", "user_is_restricted"),
        *("user_is_ultra_restricted", "method_not_supported_for_channel_type"),
        # conversations.history, replies, list and members
        *("channel_is_limited_access", "invalid_cursor", "invalid_limit", "invalid_ts_latest"),
        *("invalid_ts_oldest", "invalid_types"),
        # files.*
        *("blocked_file_type", "cant_delete_file", "delete_not_allowed", "file_deleting_disabled"),
        *("file_type_not_allowed", "file_upload_size_restricted", "file_uploads_disabled"),
        *("file_uploads_except_images_disabled", "not_visible", "posting_to_channel_denied"),
        *("slack_connect_blocked_file_type", "slack_connect_file_upload_sharing_blocked"),
        "storage_limit_reached",
        # reactions.*
        *("already_reacted", "bad_timestamp", "no_access", "no_item_specified", "no_reaction"),
        *("not_reactable", "too_many_emoji", "too_many_reactions"),
    }
)
