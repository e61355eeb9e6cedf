"""What is quoted below a failure's sentence."""

from bot.base.translations import Translator
from bot.link.messages import Failure


def details_of(failure: Failure, i18n: Translator) -> str:
    """The output, after the cause in the reader's language if a sandbox's failure names one."""
    is_named = failure.kind in ("no_sandbox", "sandbox_failed") and failure.subject
    cause = is_named and i18n.catalogue.get(f"sandbox_cause.{failure.subject}")
    return f"{cause}\n{failure.output}".strip() if cause else failure.output
