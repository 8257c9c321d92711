"""The language model that the user names to grade open answers."""

import os

import httpx2

from slicechat.errors import SlicechatError
from slicechat.evaluation.scores import Judge

VERDICT_TOKENS = 8


def served_judge(model: str, url: str) -> Judge:
    key = os.environ.get("SLICECHAT_JUDGE_KEY")
    client = httpx2.Client(headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=120)

    def judge(request: str) -> str:
        body = {"model": model, "temperature": 0, "max_tokens": VERDICT_TOKENS}
        messages = [{"role": "user", "content": request}]
        try:
            reply = client.post(
                f"{url.rstrip('/')}/chat/completions", json=body | {"messages": messages}
            )
            return str(reply.raise_for_status().json()["choices"][0]["message"]["content"])
        except (httpx2.HTTPError, httpx2.InvalidURL, LookupError, ValueError) as error:
            raise SlicechatError(f"The judge at {url} did not answer ({error!r}).") from error

    return judge


def local_judge(model: str) -> Judge:
    from transformers import GenerationConfig, pipeline

    try:
        generate = pipeline("text-generation", model, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise SlicechatError(f"The judge {model} could not be loaded: {cause}") from error
    greedy = GenerationConfig(max_new_tokens=VERDICT_TOKENS, do_sample=False)

    def judge(request: str) -> str:
        messages = [{"role": "user", "content": request}]
        replies = generate(messages, generation_config=greedy, return_full_text=False)
        return str(replies[0]["generated_text"])

    return judge
