import os
import subprocess
import sys

import pytest
import torch

triton = pytest.importorskip("triton")

import interpreted_scan  # noqa: E402
from interpreted_scan import assert_matches_reference, inputs  # noqa: E402

from slicechat.model import scan, scan_triton  # noqa: E402


def test_in_the_interpreter():
    settings = os.environ | {"TRITON_INTERPRET": "1"}
    subprocess.run([sys.executable, interpreted_scan.__file__], env=settings, check=True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_on_a_gpu():
    device = torch.device("cuda", 0)
    interpreted_scan.check(device)
    assert scan.triton_agrees(device, 1536, 16)
    assert_matches_reference(*inputs(11_948, 1536, 16, device))


@pytest.mark.parametrize("second_pass", [False, True])
def test_it_compiles_for_cuda(second_pass, tmp_path, monkeypatch):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    constants = scan_triton.constants(1536, 16) | {"SECOND_PASS": second_pass}
    signature = dict.fromkeys(scan_triton.kernel.arg_names, "i32")
    signature |= dict.fromkeys(scan_triton.POINTERS, "*fp32")
    signature |= dict.fromkeys(constants, "constexpr")
    source = ASTSource(scan_triton.kernel, signature, constants)
    assert triton.compile(source, GPUTarget("cuda", 80, 32)).asm["cubin"].startswith(b"\x7fELF")


def test_training_keeps_its_gradients():
    given = [tensor.clone().requires_grad_() for tensor in inputs(20, 8, 4, "cpu")]
    found, expected = (
        torch.autograd.grad(way(*given, True).square().sum(), given)
        for way in (scan.triton_scan, scan.reference_scan)
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_only_a_kernel_that_agrees_is_chosen(monkeypatch):
    with pytest.warns(match="failed its check"):  # outside the interpreter, it cannot run on a CPU
        assert not scan.triton_agrees(torch.device("cpu"), 4, 4)
    monkeypatch.setattr(scan, "has_cuda_scan", lambda: False)
    monkeypatch.setattr(scan, "triton_agrees", lambda device, *sizes: device.index == 0)
    chosen = [scan.scan_for(torch.device(name), 4, 4) for name in ("cuda:0", "cuda:1", "cpu:0")]
    assert chosen == [scan.triton_scan, scan.numba_scan, scan.numba_scan]
