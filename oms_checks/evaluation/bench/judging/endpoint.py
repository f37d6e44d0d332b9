"""Put one request to a judge's OpenAI-compatible endpoint, and to no other address.

The `openai` client retries rate limits, server faults and lost connections. Redirects and proxies
are not followed, and nothing that the client takes from `OPENAI_*` variables is sent.
"""

import json
import os
import ssl
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.secrets import Redactor, environment_redactor
from oms_checks.core.text import shorten
from oms_checks.evaluation.bench.study import Judge

RETRIES, _MOST_CHARACTERS = 3, 2**20
_HEADERS = (
    *("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"),
    "x-stainless-raw-response",  # the client's note to itself that we want the reply unparsed
)


@dataclass(frozen=True)
class Reply:
    status: int
    text: str  # redacted

    @property
    def error(self) -> str:
        """The status, and the server's own words."""
        text: Any = self.text
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            text = json.loads(text)["error"]
            text = text["message"]
        return f"{self.status}: {shorten(' '.join(str(text).split()), 300) or '(no message)'}"


def redactor(judge: Judge) -> Redactor:
    key = _key(judge)
    spellings = [key, key.replace("/", "\\/"), key.replace("/", "\\\\/")] if key else []
    return environment_redactor().knowing(spellings)


def _key(judge: Judge) -> str:
    key = os.environ.get(judge.key_variable or "", "").strip()
    if judge.key_variable and not key:
        raise OmsError(f"{judge.key_variable} is not set", fix="put the judge's key in it")
    if not (key.isascii() and key.isprintable()):
        message = f"{judge.key_variable} has characters that no key has"
        raise OmsError(message, fix="put only the judge's key in it")
    return key


def complete(judge: Judge, request: Json) -> Reply:
    import openai

    key, hide = _key(judge), redactor(judge)

    def own_headers(sent: Any) -> None:
        for name in [name for name in sent.headers if name not in _HEADERS]:
            del sent.headers[name]
        if key:
            sent.headers["Authorization"] = f"Bearer {key}"

    transport = openai.DefaultHttpxClient(
        follow_redirects=False,
        trust_env=False,
        verify=ssl.create_default_context(),  # which still heeds SSL_CERT_FILE
        event_hooks={"request": [own_headers]},
    )
    try:
        client = openai.OpenAI(
            base_url=judge.url.rstrip("/").removesuffix("/chat/completions"),
            api_key="replaced by own_headers",
            timeout=judge.timeout_s,
            max_retries=RETRIES,
            http_client=transport,
        )
        create = client.chat.completions.with_raw_response.create
        response = create(model=judge.model, **request).http_response
    except openai.APIStatusError as error:
        response = error.response
    except Exception as error:  # a malformed address raises the errors of several libraries
        cause = str(error.__cause__ or "") or error
        message = hide.text(f"the judge at {judge.url} does not answer: {cause}")
        raise OmsError(message, fix="start it, or correct `judge` in study.yaml") from None
    finally:
        transport.close()
    text = response.text[:_MOST_CHARACTERS]
    with suppress(ValueError, RecursionError):  # JSON has several ways to spell a key's letters
        text = json.dumps(json.loads(text), ensure_ascii=False)
    return Reply(response.status_code, hide.text(text))
