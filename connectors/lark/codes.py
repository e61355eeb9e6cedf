"""Lark's documented error codes, for the calls that we make. Any other code is an unknown one."""

from collections.abc import Mapping

from connectors.errors import (
    BadCredentials,
    ConnectorError,
    Gone,
    MissingScope,
    Refused,
    Sensitive,
    TryAgain,
    Uncertain,
    UnknownCode,
)
from connectors.lark.failures import (
    CardRejected,
    MessageGone,
    NoReply,
    QuotaSpent,
    SequenceTooLow,
    ServerFault,
    StreamClosed,
    TokenRejected,
)

_Meaning = tuple[type[ConnectorError], str]
"""The error to raise, and what to do about it."""


def _table(*rows: tuple[type[ConnectorError], str, str]) -> dict[int, _Meaning]:
    return {int(code): (kind, advice) for kind, codes, advice in rows for code in codes.split()}


_ANY_CALL = _table(
    (TryAgain, "99991400 11232 11233 11247 230020 232019 1063006", ""),
    (QuotaSpent, "99991403", "The organisation's monthly quota of API calls is spent."),
    (ServerFault, "1500 1663 1668 2200 5000 10101 55001 65001", ""),
    (BadCredentials, "99991662 99991673", "Enable the app in the admin console."),
    (BadCredentials, "99991401", "Add this machine's address to the app's IP allow list."),
)
_SIGNING_IN = _ANY_CALL | _table(
    (
        BadCredentials,
        "403 514 10003 10014 10015 99991543 1000040344 1000040345",
        "Check app_id and app_secret, and that api_url is the app's own platform.",
    ),
    (TryAgain, "1 1000040343", "Lark is busy."),
    (TryAgain, "1000040350", "The app has too many connections open."),
)
_WITH_TOKEN = _ANY_CALL | _table(
    (TokenRejected, "99991661 99991663 99991664 99991665 99991671", "Check app_id and app_secret."),
    (MissingScope, "99991672 230027", "Give the app that scope and publish a new version."),
    (Refused, "11205 11240 230006 232025", "Enable the app's bot and publish a new version."),
    (Refused, "11225 230013", "Add this person to the app's availability range."),
    (Gone, "230002 231004 232009 232011 234004", "The bot is no longer in that chat."),
    # A parameter or an id is wrong.
    (Refused, "10002 10003 99992351 99992361 99992402", ""),
    (Gone, "99992355 99992356", ""),
    # Sending, replying to, editing, recalling and reading messages.
    (MessageGone, "230011 230019 230110 99992354", ""),
    (NoReply, "230050 230054 230071 230072 230073 230111", ""),
    (Sensitive, "230022 230028", ""),
    (Uncertain, "230049", ""),
    (Refused, "230001 230009 230015 230017 230018 230025 230026 230029 230034 230035", ""),
    (Refused, "230036 230038 230053 230055 230075", ""),
    # Cards.
    (Gone, "200740 200750 230031", "A card can be edited for 14 days."),
    (CardRejected, "230099 200220", ""),
    (StreamClosed, "200510 200850 300309", ""),
    (SequenceTooLow, "300317", ""),
    (TryAgain, "200810", ""),
    (ServerFault, "300120", ""),
    (Refused, "200770 200860 300121 300122 300301 300302 300303 300305 300307 300310", ""),
    (Refused, "300311 300312 300313 300314 300315", ""),
    # Uploads and downloads.
    (TryAgain, "234019", ""),
    (Refused, "234001 234002 234003 234006 234009 234010 234037 234038 234040 234041", ""),
    (Refused, "234042 234043", ""),
    # Reactions.
    (MessageGone, "231003 231005", ""),
    (TryAgain, "231015", ""),
    (Refused, "231001 231002 231007 231008 231010 231011 231012 231013 231014 231017", ""),
    (Refused, "231018 231021", ""),
    # Creating, renaming and listing groups and their members.
    (TryAgain, "232068 232096", ""),
    (Refused, "232001 232002 232004 232006 232010 232016 232020 232021 232022 232023", ""),
    (Refused, "232030 232032 232033 232034 232037 232042 232043 232057 232069 232091", ""),
    # The address book.
    (Refused, "40001 40004 40051 41012 41050", ""),
    # Documents, wiki pages and who may read them.
    (Refused, "131002 131005 131006 1063001 1063002 1063003 1063004 1063005", ""),
    (Refused, "2889902 2889904 2889906 2889914 2889925", ""),
    (ServerFault, "131001 131007 1066001 1066002 2889905 2889980", ""),
)


def error_for(
    code: int, reason: str, *, status: int, headers: Mapping[str, str], is_sign_in: bool = False
) -> ConnectorError:
    """The error for an answer. A sign-in is a call that takes the app's secret and no token."""
    unknown = TryAgain if status == 429 else UnknownCode
    kind, advice = (_SIGNING_IN if is_sign_in else _WITH_TOKEN).get(code, (unknown, ""))
    text = f"Lark answered: {reason} (code {code}). {advice}".strip()
    if kind is TryAgain and (wait := headers.get("x-ogw-ratelimit-reset", "")).isdecimal():
        return TryAgain(text, after=float(wait))
    return kind(text)
