"""Every secret is made up."""

import json

import pytest

from bot.base.inline_secrets import without_secrets

SECRET = "made-up-7f3a91c2e5d04b68"


@pytest.mark.parametrize(
    "form",
    [
        *("export API_TOKEN={}", "DB_PASSWORD='{}' run", 'const apiKey = "{}";', "token: {}"),
        *('curl -H "Authorization: Bearer {}"', "Send `X-Api-Key: {}` along.", "run --token {}"),
        *('["--api-key", "{}"]', "https://api.test/v1?token={}&page=2", "https://{}@forge.test/a"),
        *("https://me:{}@forge.test/a", 'os.environ["STRIPE_KEY"] = "{}"', "İ secret = '{}'"),
    ],
)
def test_a_written_out_secret_is_masked_also_inside_json(form):
    text, expected = form.format(SECRET), form.format("[secret]")
    assert without_secrets(text) == expected
    assert json.loads(without_secrets(json.dumps([text]), is_settings=True)) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "TOKEN=$OTHER_TOKEN",
            "API_KEY=your-api-key",
            "token = read_token()",
            "token: Uint8Array",
        ),
        *('"token": "${API_TOKEN}"', '"max_token": 100000000', '"token": "GITHUB_TOKEN"'),
        *('sort_key = "created-at"', "A token short-lived enough", "Bearer authentication"),
        *("password = os.environ.get", 'API_KEY = "x-api-key"', "git@forge.test:me/kit.git"),
    ],
)
def test_code_and_prose_stay_as_they_are(text):
    assert without_secrets(text) == text


def test_plain_words_are_a_secret_only_in_settings():
    text = '{"password": "correcthorse", "max_token": 100000000}'
    assert without_secrets(text) == text
    assert without_secrets(text, is_settings=True) == text.replace("correcthorse", "[secret]")
