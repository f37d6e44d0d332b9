import pytest

from oms_checks.core.secrets import Redactor, find_in_document, find_in_text

MADE_UP = "q7Lm2xVt9Rb4Kc8w"


@pytest.mark.parametrize(
    "text",
    [
        f"postgresql://me:{MADE_UP}@db.invalid/gis",
        f"host=db.invalid password={MADE_UP} user=me",
        f"https://api.example/wfs?apikey={MADE_UP}&f=json",
        f"https://api.example/wfs?access_token={MADE_UP}",
        f'{{"client_secret": "{MADE_UP}"}}',
        f"PGPASSWORD={MADE_UP} psql",
        f"postgresql://me:my_{MADE_UP}@db.invalid/gis",
        f"token: [{MADE_UP}]",
        f"https://tiles.example/style.json?key={MADE_UP}",
        f"Authorization: Bearer {MADE_UP}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{MADE_UP}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_secret_is_found_and_hidden(text):
    assert list(find_in_text(text))
    assert MADE_UP not in Redactor().text(text)


@pytest.mark.parametrize(
    "text",
    [
        "GET /wfs?token=${REGISTRY_TOKEN}",
        "api_key=<your key>",
        "apikey={key}&f=json",
        "token=$TOKEN",
        "api_key=YOUR_API_KEY",
        "postgresql://me:${PASSWORD}@db.invalid/gis",
        "env:MOTHERDUCK_TOKEN",
        "API token: not required",
        "No token: public data",
        "https://tiles.example/style.json?key=streets",
        "https://api.example/list?page_token=abc123",
        "https://tiles.example:8080/{z}/{x}/{y}@2x.png",
        "the secretary: A. Example",
    ],
)
def test_reference_or_stand_in_is_no_secret(text):
    assert Redactor().text(text) == text


def test_a_key_can_name_a_secret():
    document = {"access": [{"password": MADE_UP, "token": "env:NAME", "secret": False}]}
    assert [key for key, _ in find_in_document(document)] == [("access", 0, "password")]
    assert MADE_UP not in str(Redactor().document(document))
