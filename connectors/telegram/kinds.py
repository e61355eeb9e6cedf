"""What a message is, going by its fields: a file, a service notice, or something we cannot read."""

from connectors.model import Attachment
from connectors.telegram.api import Json


def _fields(names: str) -> list[str]:
    return names.split()


_FILES = {
    "document": "file",
    "animation": "animation.mp4",
    "photo": "photo.jpg",
    "video": "video.mp4",
    "video_note": "video.mp4",
    "audio": "audio.mp3",
    "voice": "voice.ogg",
    "voice_note": "voice.ogg",
}
"""By field, the name of a file that has none."""

_UNREADABLE = _fields("""
    sticker venue location contact poll dice story checklist game invoice paid_media giveaway
    giveaway_winners
""")
_SERVICE = _fields("""
    boost_added channel_chat_created chat_background_set chat_owner_changed chat_owner_left
    chat_shared checklist_tasks_added checklist_tasks_done community_chat_added
    community_chat_joined community_chat_removed connected_website delete_chat_photo
    direct_message_price_changed forum_topic_closed forum_topic_created forum_topic_edited
    forum_topic_reopened general_forum_topic_hidden general_forum_topic_unhidden gift
    gift_upgrade_sent giveaway_completed giveaway_created group_chat_created left_chat_member
    managed_bot_created message_auto_delete_timer_changed migrate_from_chat_id migrate_to_chat_id
    new_chat_members new_chat_photo new_chat_title paid_message_price_changed passport_data
    pinned_message poll_option_added poll_option_deleted proximity_alert_triggered refunded_payment
    successful_payment suggested_post_approval_failed suggested_post_approved
    suggested_post_declined suggested_post_paid suggested_post_refunded supergroup_chat_created
    unique_gift user_shared users_shared video_chat_ended video_chat_participants_invited
    video_chat_scheduled video_chat_started web_app_data write_access_allowed
""")
_ENVELOPE = _fields("""
    author_signature caption caption_entities chat date edit_date effect_id external_reply from
    has_media_spoiler has_protected_content is_topic_message media_group_id message_id
    message_thread_id origin quote reply_markup reply_to_message sender_boost_count sender_chat
    sender_tag via_bot
""")
"""The usual fields that say nothing of a message's kind, and so make no name for it."""


def is_service(message: Json) -> bool:
    return not message.keys().isdisjoint(_SERVICE)


def file_of(holder: Json) -> Attachment | None:
    """The file of a message, or of a block in a rich message."""
    for kind, name in _FILES.items():
        if found := holder.get(kind):
            # A photo comes in several sizes.
            file = max(found, key=lambda size: size["width"]) if kind == "photo" else found
            name = file.get("file_name") or name
            return Attachment(name=name, ref=file["file_id"], size=file.get("file_size"))
    return None


def name_of(message: Json) -> str:
    """What to call a message that has neither words nor a file.

    One that is newer than the Bot API's server comes with no content at all.
    """
    known = (kind for kind in _UNREADABLE if kind in message)
    new = (key for key in message if key not in _ENVELOPE and not key.startswith("forward_"))
    return next(known, None) or next(new, "unknown")
