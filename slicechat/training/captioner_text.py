"""A captioner's text side: new, with a tokenizer learned from the reports, or pretrained."""

from dataclasses import dataclass
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from torch import nn

from slicechat.errors import SlicechatError
from slicechat.model.captioner import layers_of, upper_layers
from slicechat.model.lora import LoraLinear, add_adapters, merge_adapter
from slicechat.packs.writer import pretrained_language_model

END, VOCABULARY, RANK = "<|end|>", 10_000, 4


@dataclass(frozen=True)
class TextSize:
    width: int
    heads: int
    layers: int  # of both halves together


def new_tokenizer(reports: list[str]) -> Any:
    """Byte-level, so it can spell any language. Case is kept, and every digit is a token."""
    from transformers import PreTrainedTokenizerFast

    tokenizer, in_bytes = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.normalizer, tokenizer.decoder = normalizers.NFC(), decoders.ByteLevel()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(True), in_bytes])
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        min_frequency=2,
        special_tokens=[END],
        initial_alphabet=in_bytes.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(reports, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token=END)


def new_text_side(reports: list[str], size: TextSize) -> tuple[Any, Any]:
    from transformers import LlamaConfig, LlamaForCausalLM

    tokenizer = new_tokenizer(reports)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=size.width,
        intermediate_size=8 * size.width // 3,
        num_hidden_layers=size.layers,
        num_attention_heads=size.heads,
        tie_word_embeddings=True,
        bos_token_id=tokenizer.eos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    return LlamaForCausalLM(config), tokenizer


def pretrained_text_side(name: str, tuning: str) -> tuple[Any, Any]:
    """`tuning` is of the lower half. The upper half stays frozen, as in Lucassen et al. 2025."""
    language, tokenizer = pretrained_language_model(name, download=True)
    if tokenizer.eos_token_id is None or language.config.num_hidden_layers < 2:
        raise SlicechatError(f"{name} needs an end token and two layers. Choose another model.")
    language.requires_grad_(False)
    lower = nn.ModuleList(layers_of(language)[: -len(upper_layers(language))])
    if tuning == "full":
        lower.requires_grad_(True)
    if tuning == "lora":
        add_adapters(lower, RANK)
        if not any(parameter.requires_grad for parameter in lower.parameters()):
            raise SlicechatError(f"{name} has no linear layers for LoRA. Use --tune full.")
    return language, tokenizer


@torch.no_grad()
def merge_adapters(language: nn.Module) -> None:
    for name, module in list(language.named_modules()):
        if isinstance(module, LoraLinear):
            adapter: dict[str, torch.Tensor] = dict(module.named_parameters(prefix=name))
            module.base.weight.copy_(merge_adapter(module.base.weight, name, adapter))
            language.set_submodule(name, module.base)
