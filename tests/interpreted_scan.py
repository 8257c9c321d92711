"""Checks of the Triton scan. test_triton_scan.py runs them on a GPU, and in Triton's interpreter,
which must be chosen before Triton is first imported and so needs a process of its own."""

from unittest.mock import patch

import golden
import pytest
import torch

from slicechat.model import scan, scan_triton
from slicechat.model.config import EncoderConfig
from slicechat.model.mamba import MambaBlock


def inputs(tokens, channels, states, device):
    torch.manual_seed(0)
    B, C = torch.randn(tokens, 2 * states, device=device).chunk(2, dim=1)  # strided, as in a block
    x, delta = torch.randn(tokens, channels), torch.rand(tokens, channels) / 10
    return x.to(device), delta.to(device), -torch.rand(channels, states, device=device), B, C


def assert_matches_reference(*given):
    for reverse in (False, True):
        expected = scan.reference_scan(*(tensor.cpu() for tensor in given), reverse)
        found = scan.triton_scan(*given, reverse).cpu()
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4, equal_nan=True)


@torch.no_grad()
def check(device):
    for sizes in ((1, 1, 1), (8, 32, 16), (27, 40, 5)):
        assert_matches_reference(*inputs(*sizes, device))
    spoilt = inputs(20, 3, 4, device)
    spoilt[0][9, 1] = torch.nan
    assert_matches_reference(*spoilt)

    data = {name: value.to(device) for name, value in golden.tensors("mamba_block").items()}
    block = MambaBlock(EncoderConfig(width=48, heads=3), scan=scan.triton_scan).to(device)
    block.load_state_dict(golden.weights(data))
    golden.assert_close(block(data["in.x"][1, :45]), data["out.y"][1, :45])

    assert scan.triton_agrees(device, 8, 16)
    right = scan_triton.run

    def forgetful(x, delta, A, B, C, reverse):
        """Carries no state from chunk to chunk."""
        parts = zip(*(t.split(scan_triton.CHUNK) for t in (x, delta, B, C)), strict=True)
        return torch.cat([right(x, delta, A, B, C, reverse) for x, delta, B, C in parts])

    with patch.object(scan_triton, "run", forgetful), pytest.warns(match="not close"):
        assert not scan.triton_agrees(device, 9, 16)


if __name__ == "__main__":
    scan_triton.CHUNK = 8  # the interpreter takes milliseconds a token
    check(torch.device("cpu"))
