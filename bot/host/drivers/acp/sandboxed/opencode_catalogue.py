"""The addresses and the variables of the providers that OpenCode knows without being told."""

import msgspec

from bot.host.credentials.keyring import Keyring
from bot.host.drivers.acp.traits import OPENCODE_CACHE

FILES = "models*.json"
PATH = "OPENCODE_MODELS_PATH"
OPTIONS = {
    "AWS_REGION": "region",
    "AZURE_RESOURCE_NAME": "resourceName",
    "CLOUDFLARE_ACCOUNT_ID": "accountId",
}
"""The variables in addresses for which a provider has an option too."""

_GOOGLE_KEYS = "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"
_KNOWN = {
    "amazon-bedrock": (
        "https://bedrock-runtime.${AWS_REGION}.amazonaws.com",
        *("AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY"),
    ),
    "anthropic": ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "azure": ("https://${AZURE_RESOURCE_NAME}.openai.azure.com", "AZURE_API_KEY"),
    "cerebras": ("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    "cohere": ("https://api.cohere.com/v2", "COHERE_API_KEY"),
    "deepinfra": ("https://api.deepinfra.com/v1", "DEEPINFRA_API_KEY"),
    "deepseek": ("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "google": ("https://generativelanguage.googleapis.com/v1beta", *_GOOGLE_KEYS),
    "groq": ("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "mistral": ("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "moonshotai": ("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "opencode": ("https://opencode.ai/inference", "OPENCODE_API_KEY"),
    "opencode-go": ("https://opencode.ai/inference", "OPENCODE_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "perplexity": ("https://api.perplexity.ai", "PERPLEXITY_API_KEY"),
    "togetherai": ("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "venice": ("https://api.venice.ai/api/v1", "VENICE_API_KEY"),
    "vercel": ("https://ai-gateway.vercel.sh", "AI_GATEWAY_API_KEY"),
    "xai": ("https://api.x.ai/v1", "XAI_API_KEY"),
}
"""The providers whose address is in their SDK, and the usual ones for a user with no catalogue."""


class _Endpoint(msgspec.Struct):
    api: str | None = None


class _Model(msgspec.Struct):
    provider: _Endpoint | None = None


class Listing(_Endpoint):
    env: list[str] = []
    models: dict[str, _Model] = {}

    def addresses(self) -> list[str]:
        endpoints = self, *(model.provider for model in self.models.values())
        return [endpoint.api for endpoint in endpoints if endpoint and endpoint.api]


def read(keyring: Keyring) -> dict[str, Listing]:
    """The catalogue that the user's OpenCode has fetched, and what we know without one."""
    cache = keyring.locate(OPENCODE_CACHE)
    listings: dict[str, Listing] = {}
    for file in [*sorted(cache.source.glob(FILES)), *filter(None, [keyring.outside.get(PATH)])]:
        listings |= keyring.read(cache, str(file), _parse)
    for name, (address, *variables) in _KNOWN.items():
        listing = listings.setdefault(name, Listing(env=variables))
        listing.api = listing.api or address
    return listings


def _parse(text: str) -> dict[str, Listing]:
    try:
        return msgspec.json.decode(text, type=dict[str, Listing])
    except msgspec.MsgspecError:
        return {}  # OpenCode too does without a cache that it cannot read.
