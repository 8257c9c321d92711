"""Any causal language model, with a low-rank adapter that words chains as reports."""

from dataclasses import dataclass
from typing import Any

import torch

from slicechat.errors import NotDownloadedError, SlicechatError
from slicechat.model.lora import add_adapters
from slicechat.packs.manifest import Pack
from slicechat.packs.tensors import check_shapes, read_tensors

RANK = 8


@dataclass(frozen=True)
class Writer:
    model: Any
    tokenizer: Any

    def adapter(self) -> dict[str, torch.Tensor]:
        return {name: p for name, p in self.model.named_parameters() if p.requires_grad}

    def loss(self, request: str, report: str) -> torch.Tensor:
        prompt = self.tokenizer(request).input_ids
        answer = self.tokenizer(report, add_special_tokens=False).input_ids
        answer.append(self.tokenizer.eos_token_id)
        ids = torch.tensor([prompt + answer[:-1]], device=self.model.device)
        logits = self.model(ids, logits_to_keep=len(answer)).logits[0, -len(answer) :]
        return torch.nn.functional.cross_entropy(logits, torch.tensor(answer).to(ids))

    @torch.inference_mode()
    def write(self, request: str, limit: int) -> str:
        inputs, stop = self.tokenizer(request, return_tensors="pt"), self.tokenizer.eos_token_id
        settings = {"do_sample": False, "eos_token_id": stop, "pad_token_id": stop}
        ids = self.model.generate(**inputs.to(self.model.device), max_new_tokens=limit, **settings)
        return str(self.tokenizer.decode(ids[0, inputs.input_ids.shape[1] :], True))


def pretrained_language_model(name: str, download: bool) -> tuple[Any, Any]:
    """With its tokenizer."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    options: dict[str, Any] = {"local_files_only": not download, "trust_remote_code": False}
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, **options)
    except (OSError, ValueError) as error:
        raise NotDownloadedError(
            f"The language model {name} could not be loaded. Check its name, and get it with: "
            f"hf download {name}"
        ) from error
    return model, tokenizer


def new_writer(name: str, device: torch.device, download: bool) -> Writer:
    model, tokenizer = pretrained_language_model(name, download)
    add_adapters(model.requires_grad_(False).base_model, RANK)
    writer = Writer(torch.nn.Module.to(model, device).eval(), tokenizer)
    if not writer.adapter():
        raise SlicechatError(f"{name} has no linear layers that an adapter could tune.")
    return writer


def load_writer(pack: Pack, device: torch.device) -> Writer:
    assert pack.report_writer is not None
    writer = new_writer(pack.report_writer.repository, device, download=False)
    adapter = read_tensors(pack.folder / pack.report_writer.adapter)
    found, expected = (
        {k: tuple(v.shape) for k, v in d.items()} for d in (adapter, writer.adapter())
    )
    check_shapes(found, expected, pack.name)
    writer.model.load_state_dict(adapter, strict=False)
    return writer
