import pytest
import torch

from petiole.nets.gathers import neighbour_max


@pytest.mark.parametrize("count", [4, 12, 16])
def test_the_maximum_and_its_gradient_match_plain_indexing(count):
    generator = torch.Generator().manual_seed(count)
    x = torch.randperm(300 * 48, generator=generator).reshape(300, 48).sub(7000).div(100).requires_grad_()
    neighbours = torch.randint(300, (500, count), generator=generator, dtype=torch.int32)
    upstream = torch.randn(500, 48, generator=generator)
    ours, plain = neighbour_max(x, neighbours), x[neighbours].amax(dim=1)
    torch.testing.assert_close(ours, plain, rtol=1e-5, atol=1e-6)
    torch.testing.assert_close(*(torch.autograd.grad(y, x, upstream)[0] for y in (ours, plain)))
    assert torch.equal(neighbour_max(x.detach(), neighbours), plain)
