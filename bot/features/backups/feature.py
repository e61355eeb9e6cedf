"""What backups add to the gateway."""

from bot.core.feature import Feature
from bot.core.hooks import RESTORE_COMING
from bot.features.backups import notices, restore_cleanup

FEATURE = Feature(
    jobs=(notices.TellChat, notices.RedrawCard, notices.TellOwners),
    listeners=(RESTORE_COMING.listen(restore_cleanup.withdraw_waiting),),
)
