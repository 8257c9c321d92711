"""A language model that the user names, to grade answers or to split reports."""

import os
from collections.abc import Callable

import httpx2

from slicechat.errors import SlicechatError


def prompted_model(model: str, url: str | None, limit: int) -> Callable[[str], str]:
    """From a request to a reply of at most `limit` tokens."""
    return _served(model, url, limit) if url else _local(model, limit)


def _served(model: str, url: str, limit: int) -> Callable[[str], str]:
    key = os.environ.get("SLICECHAT_JUDGE_KEY")
    client = httpx2.Client(headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=120)

    def ask(request: str) -> str:
        body = {"model": model, "temperature": 0, "max_tokens": limit}
        messages = [{"role": "user", "content": request}]
        try:
            reply = client.post(
                f"{url.rstrip('/')}/chat/completions", json=body | {"messages": messages}
            )
            return str(reply.raise_for_status().json()["choices"][0]["message"]["content"])
        except (httpx2.HTTPError, httpx2.InvalidURL, LookupError, ValueError) as error:
            raise SlicechatError(f"The model at {url} did not answer ({error!r}).") from error

    return ask


def _local(model: str, limit: int) -> Callable[[str], str]:
    from transformers import GenerationConfig, pipeline

    try:
        generate = pipeline("text-generation", model, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise SlicechatError(f"The model {model} could not be loaded: {cause}") from error
    greedy = GenerationConfig(max_new_tokens=limit, do_sample=False)

    def ask(request: str) -> str:
        messages = [{"role": "user", "content": request}]
        replies = generate(messages, generation_config=greedy, return_full_text=False)
        return str(replies[0]["generated_text"])

    return ask
