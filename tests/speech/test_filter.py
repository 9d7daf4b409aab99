import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchbox import generator
from benchbox_speech.defenses.firm import Firm
from benchbox_speech.defenses.rf import RecursiveFilter
from benchbox_speech.dsp.recursion import recursive_filter

FIRMS = st.builds(
    Firm,
    window=st.sampled_from([3, 5, 7, 9, 11]),
    distribution=st.sampled_from(["uniform", "gamma", "normal", "mixture"]),
    block=st.integers(1, 3),
)


def drawn(firm, length, seed):
    rng = generator(seed)
    return torch.randn(length, generator=rng, dtype=torch.float64), firm.weights(-(-length // firm.block), rng).double()


@given(FIRMS, st.integers(1, 60), st.integers())
def test_it_equals_equation_2_as_a_plain_loop(firm, length, seed):
    wave, weights = drawn(firm, length, seed)
    order = firm.window // 2
    x, y = [0.0] * order + wave.tolist(), [0.0] * order
    for n in range(order, len(x)):
        taps = [x[n - lag] for lag in range(order + 1)] + [y[n - lag] for lag in range(1, order + 1)]
        y.append(sum(c * tap for c, tap in zip(weights[(n - order) // firm.block].tolist(), taps, strict=True)))
    assert recursive_filter(wave, weights, firm.block).tolist() == pytest.approx(y[order:])


@given(FIRMS, st.integers(1, 25), st.integers())
def test_the_gradient_equals_finite_differences(firm, length, seed):
    wave, weights = drawn(firm, length, seed)
    assert torch.autograd.gradcheck(lambda x: recursive_filter(x, weights, firm.block), wave.requires_grad_())


@given(FIRMS, st.integers())
def test_it_cannot_amplify_and_follows_its_seed(firm, seed):
    wave = torch.randn(2000, generator=generator(seed)).sign()
    out = firm.transform(wave, generator(seed))
    assert out.abs().max() <= 1 + 1e-5
    assert torch.equal(out, firm.transform(wave, generator(seed)))
    assert not torch.equal(out, firm.transform(wave, generator(seed + 1)))


def test_the_distributions_differ_as_they_should():
    spread = {
        name: Firm(distribution=name).weights(50_000, generator(0)).var().item()
        for name in ("uniform", "normal", "gamma", "mixture")
    }
    # Normalised Gamma(1, 1) draws are a flat Dirichlet, whose variance is known.
    assert spread["gamma"] == pytest.approx(4 / 150, rel=0.03)
    assert spread["uniform"] < spread["normal"] < spread["gamma"]
    assert spread["mixture"] == pytest.approx((spread["uniform"] + spread["normal"] + spread["gamma"]) / 3, rel=0.03)


def test_firms_mean_is_the_filter_with_equal_weights():
    wave, rng = torch.randn(100), generator(0)
    mean = torch.stack([Firm().transform(wave, rng) for _ in range(3000)]).mean(0)
    torch.testing.assert_close(mean, RecursiveFilter(weights="equal").transform(wave, rng), atol=0.03, rtol=0)


def test_rf_has_the_papers_impulse_response():
    response = RecursiveFilter().transform(torch.eye(21)[0], generator(0))
    assert response.tolist() == pytest.approx([3.0 ** -(n // 2 + 1) for n in range(21)], rel=1e-5)
