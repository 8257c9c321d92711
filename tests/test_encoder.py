import golden
import pytest
import torch
from golden import assert_close

from slicechat.model import ordering, scan
from slicechat.model.config import EncoderConfig
from slicechat.model.encoder import SlideEncoder
from slicechat.model.mamba import MambaBlock
from slicechat.model.transformer import TransformerBlock

SMALL = EncoderConfig(width=48, heads=3)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
needs_mamba = pytest.mark.skipif(not scan.has_cuda_scan(), reason="needs CUDA and mamba-ssm")
every_scan = pytest.mark.parametrize(
    ("kernel", "device"),
    [
        (scan.reference_scan, "cpu"),
        (scan.numba_scan, "cpu"),
        pytest.param(scan.numba_scan, "cuda", marks=needs_gpu),
        pytest.param(scan.cuda_scan, "cuda", marks=needs_mamba),
    ],
)


@pytest.mark.parametrize("case", golden.facts("ordering")["cases"])
def test_grid_and_orders(case):
    data = golden.tensors("ordering")
    grid = ordering.released_grid(data[f"{case}.pixel_coords"])
    assert torch.equal(grid, data[f"{case}.grid"])
    raster = ordering.raster_order(grid)
    assert torch.equal(raster, data[f"{case}.raster_order"])
    assert torch.equal(ordering.hilbert_keys(grid), data[f"{case}.hilbert_key"])
    assert torch.equal(raster[ordering.hilbert_order(grid[raster])], data[f"{case}.hilbert_order"])


def test_keep_counts():
    for counts in golden.tensors("ordering")["keep_counts"].tolist():
        assert ordering.keep_counts(counts[0], 0.2, 5) == counts
    assert ordering.keep_counts(4785, 0.2, 5) == [4785, 3468, 2514, 1822, 1321, 957]


@every_scan
@torch.no_grad()
def test_mamba_block(kernel, device):
    data = {name: value.to(device) for name, value in golden.tensors("mamba_block").items()}
    block = MambaBlock(SMALL, scan=kernel).to(device)
    block.load_state_dict(golden.weights(data))
    for sample, length in enumerate([70, 45]):
        x = data["in.x"][sample, :length]
        assert_close(block.mixer(block.norm(x)), data["out.mixer"][sample, :length])
        assert_close(block(x), data["out.y"][sample, :length])


@torch.no_grad()
def test_transformer_block():
    data = golden.tensors("transformer_block")
    block = TransformerBlock(SMALL)
    block.load_state_dict(golden.weights(data))
    for sample, length in enumerate([70, 45]):
        x, grid = data["in.x"][sample, :length], data["in.coords"][sample, :length]
        attention = block.self_attn(block.layer_norm1(x), grid)
        assert_close(attention, data["out.attention"][sample, :length])
        assert_close(block(x, grid), data["out.y"][sample, :length])


@every_scan
@torch.no_grad()
def test_encoder(kernel, device):
    data = {name: value.to(device) for name, value in golden.tensors("encoder/io").items()}
    encoder = SlideEncoder(SMALL, kernel).eval().to(device)
    encoder.load_state_dict(golden.tensors("encoder/weights"))
    for prefix in ("second.", ""):
        result = encoder(data[f"{prefix}in.features"], data[f"{prefix}in.coords"])
        assert torch.equal(result.rows, data[f"{prefix}out.index"])
        assert_close(result.tokens, data[f"{prefix}out.tokens"])
        assert_close(encoder.pooler(result.tokens), data[f"{prefix}out.pooled"])
    assert len(result.decisions) == 5
    for index, decision in enumerate(result.decisions):
        start, length = data[f"router{index}.window"].tolist()
        assert decision.window == slice(start, start + length)
        assert torch.equal(decision.rows, data[f"router{index}.hilbert_index"])
        assert_close(decision.scores, data[f"router{index}.scores"])
        assert_close(decision.summary, data[f"router{index}.summary"])


@pytest.mark.parametrize(("tokens", "kept"), [(4785, 957), (3, 1), (1, 1)])
@torch.no_grad()
def test_a_fifth_of_the_tokens_survive(tokens, kept):
    torch.manual_seed(0)
    grid = torch.stack([torch.arange(tokens) % 70, torch.arange(tokens) // 70], dim=1).float()
    result = SlideEncoder(SMALL).eval()(torch.randn(tokens, 48), grid)
    assert result.tokens.shape == (kept, 48)
    assert len(set(result.rows.tolist())) == kept


@pytest.mark.parametrize("reverse", [False, True])
def test_cpu_scan_has_the_reference_gradients(reverse):
    torch.manual_seed(0)
    x, delta, A = torch.randn(40, 300), torch.rand(40, 300), -8 * torch.rand(300, 16)
    inputs = [t.requires_grad_() for t in (x, delta, A, torch.randn(40, 16), torch.randn(40, 16))]
    upstream = torch.randn(40, 300)
    expected = torch.autograd.grad(scan.reference_scan(*inputs, reverse), inputs, upstream)
    actual = torch.autograd.grad(scan.numba_scan(*inputs, reverse), inputs, upstream)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)
