"""What the home page adds to the gateway."""

from bot.core.feature import Feature
from bot.features.home_page import page
from bot.router.hooks import TAKES_EVENT

FEATURE = Feature(jobs=(page.PublishHome,), listeners=(TAKES_EVENT.listen(page.refresh),))
