"""One call to a language model behind an OpenAI-compatible server. `calls.py` repeats and counts them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import orjson

from labeling.errors import InputError
from training.machines import prompt, replies
from training.machines.answers import Answer, Outcome, Tweet

_QUOTED = 300
_CUT_OFF = "(It ran out of tokens, as a model does that reasons first.) "
_ADDRESS = re.compile(
    r"(?P<site>https?://([\w.-]{1,253}|\[[\da-f:]+\])(:(?P<port>\d{1,5}))?)(?P<path>(/[\w./~%-]{0,200})?)",
    re.IGNORECASE | re.ASCII,
)
_FATAL = {
    401: "did not accept the key. It is read from TAGVOTE_LLM_KEY, and goes only to TAGVOTE_LLM_SERVER or, "
    "if that is not set, to an address that the command itself names",
    402: "asks for payment",
    403: "does not let this key use this model",
}


class Unanswered(Exception):
    """A call that is worth making again. If the server turned it away, it cost nothing."""

    def __init__(self, why: str, turned_away: bool = False, wait: float = 0) -> None:
        super().__init__(why)
        self.turned_away, self.wait = turned_away, wait


def server_address(typed: str) -> str:
    """The address before /chat/completions. It is shown and stored, so it must hold no secret."""
    found = _ADDRESS.fullmatch(typed.strip())
    if not found or int(found["port"] or 0) > 65535:
        raise InputError(
            "A server's address is like http://localhost:8080/v1 (--server). It takes no user, password or "
            "query: a key belongs in TAGVOTE_LLM_KEY."
        )
    path = found["path"].rstrip("/").removesuffix("/chat/completions")
    return found["site"].lower() + (path or "/v1")


def is_loopback(address: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", urlsplit(address).hostname or ""))


class LanguageModel:
    kind, revision = "language model", None

    def __init__(
        self,
        server: str,
        key: str,
        model: str,
        messages: Sequence[prompt.Message],
        labels: Sequence[str],
        timeout: float,
    ) -> None:
        try:
            import openai
        except ImportError:
            raise InputError("Language models need an extra. Install it with: pip install '.[llm]'") from None
        if not re.fullmatch("[!-~]*", key):
            raise InputError("TAGVOTE_LLM_KEY holds a space or a character that no key has.")
        self.server, self.model, self.messages, self.labels = server_address(server), model, messages, labels
        self._key = key
        # Left to itself, the client takes OpenAI's address, key and account, and follows redirects.
        headers: dict[str, Any] = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
        self.client = openai.OpenAI(
            base_url=self.server,
            api_key=key or "none",
            default_headers=headers | {"Authorization": f"Bearer {key or 'none'}"},
            timeout=timeout,
            max_retries=0,  # Each call has to be counted against the budget.
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not is_loopback(server)),
        )
        fields = {"label": {"type": "string", "enum": list(labels)}}
        shape = {"type": "object", "properties": fields, "required": ["label"], "additionalProperties": False}
        schema = {"name": "answer", "strict": True, "schema": shape}
        # Not every server takes these. Those that it is likeliest to refuse come last.
        self._options: list[dict[str, Any]] = [
            {"max_tokens": 64},
            {"temperature": 0},
            {"logprobs": True, "top_logprobs": 20},
            {"response_format": {"type": "json_schema", "json_schema": schema}},
            {"reasoning_effort": "none"},
        ]
        self.has_answered = False

    def ask(self, tweet: Tweet) -> Answer:
        """Until the first answer, it drops the options that the server refuses, which costs nothing."""
        import openai

        options = self._options
        while True:
            try:
                reply = self.client.chat.completions.with_raw_response.create(
                    model=self.model,
                    messages=[*self.messages, prompt.question(tweet)],  # type: ignore[list-item]
                    extra_body={name: value for option in options for name, value in option.items()},
                )
            except openai.APITimeoutError:
                raise Unanswered("No answer came in time.") from None
            except openai.APIConnectionError:
                if self.has_answered:
                    raise Unanswered("The connection broke.") from None
                raise InputError(f"{self.server} could not be reached. Is the server running?") from None
            except openai.APIStatusError as error:
                why = self._objection(error.response)
                if self.has_answered or not options:
                    return Answer(tweet.item, Outcome.FAILED, words=why)
                unnamed = [each for each in options if not any(name in error.response.text for name in each)]
                options = unnamed if unnamed != options else options[:-1]
            else:
                self._options, self.has_answered = options, True
                return self._read(tweet, reply.text)

    def _objection(self, response: Any) -> str:
        """What the server has against this one request. Any other error is raised."""
        status = response.status_code
        if status in _FATAL:  # Such a message may hold a part of the key.
            raise InputError(f"{self.server} {_FATAL[status]} ({status}).") from None
        why = f"The server answered {status}: {self._quoted(response.text)}"
        if status in (400, 413, 422):
            return why
        if status in (408, 409, 429) or status >= 500:
            wait = response.headers.get("Retry-After", "")
            seconds = float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else 0
            raise Unanswered(why, status in (429, 503, 529), seconds) from None
        raise InputError(f"Check the address, {self.server}, and the model's name. {why}") from None

    def _read(self, tweet: Tweet, body: str) -> Answer:
        try:
            choice = orjson.loads(body)["choices"][0]
            reply = replies.text_of(choice["message"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Unanswered(f"The answer was no chat completion: {self._quoted(body)}") from None
        chosen = replies.label_in(reply, self.labels)
        if chosen is None:
            cut_off = _CUT_OFF * (choice.get("finish_reason") == "length")
            return Answer(tweet.item, Outcome.NO_LABEL, words=self._quoted(cut_off + reply))
        shares = replies.probabilities(chosen, self.labels, [])
        with suppress(LookupError, TypeError, AttributeError):
            shares = replies.probabilities(chosen, self.labels, choice["logprobs"]["content"])
        return Answer(tweet.item, Outcome.LABELLED, shares, self._quoted(reply))

    def _quoted(self, text: str) -> str:
        # Some servers repeat the request's headers, and JSON may escape a key's slashes.
        hidden = text.replace("\\/", "/").replace(self._key, "[key]") if self._key else text
        return " ".join(hidden.replace("\0", " ").split())[:_QUOTED]
