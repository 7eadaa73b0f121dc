import tracemalloc

import dp_accounting
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from opacus.accountants import PRVAccountant, RDPAccountant
from opacus.accountants.analysis.rdp import compute_rdp
from scipy import special, stats

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.privacy import prv
from mimicdp.privacy.accounting import ORDERS, prv_epsilon, rdp_epsilon, step_divergences
from mimicdp.privacy.plan import make_plan

pytestmark = pytest.mark.filterwarnings("ignore:Optimal order")
DELTA = 1e-5


def opacus_epsilon(mechanisms, accountant=RDPAccountant, **options):
    accountant = accountant()
    accountant.history = [(noise, rate, steps) for rate, noise, steps in mechanisms]
    return accountant.get_epsilon(DELTA, **options)


def google_epsilon(rate, noise, steps):
    event = dp_accounting.PoissonSampledDpEvent(rate, dp_accounting.GaussianDpEvent(noise))
    return dp_accounting.rdp.RdpAccountant(ORDERS).compose(event, steps).get_epsilon(DELTA)


@pytest.mark.parametrize(
    ("mechanism", "published"), [((0.0025, 1.3, 6000), 0.72422), ((0.04, 1.5, 2250), 7.32911)]
)
def test_published_values(mechanism, published):
    assert rdp_epsilon([mechanism], DELTA) == pytest.approx(published, rel=1e-3)
    assert rdp_epsilon([mechanism], DELTA) == pytest.approx(google_epsilon(*mechanism), rel=1e-3)


@pytest.mark.parametrize(
    ("rate", "noise", "steps"), [(0.5, 2.0, 60), (0.1, 0.8, 100), (0.25, 5, 9)]
)
def test_epsilon_follows_from_the_integrated_renyi_divergence(rate, noise, steps):
    """Settles the large rates, where dp-accounting and Opacus differ by a percent or two."""
    z, dz = np.linspace(-100, 150, 50_001, retstep=True)
    ratio = np.logaddexp(np.log1p(-rate), np.log(rate) + (2 * z - 1) / (2 * noise**2))
    density = stats.norm.logpdf(z, scale=noise) + np.log(dz)
    rdp = [steps * special.logsumexp(density + order * ratio) / (order - 1) for order in ORDERS]
    expected, _ = dp_accounting.rdp.compute_epsilon(ORDERS, rdp, DELTA)
    assert rdp_epsilon([(rate, noise, steps)], DELTA) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("order", [1.1, 2, 5.7, 63])
def test_the_quadrature_gives_opacuss_divergences(order):
    generator = np.random.default_rng(0)
    rates = np.append(10 ** generator.uniform(-3, 0, 30), 1)
    noises = np.append(10 ** generator.uniform(-0.9, 1.5, 30), 2)
    for rate, noise in zip(rates, noises, strict=True):
        (expected,) = compute_rdp(q=rate, noise_multiplier=noise, steps=1, orders=[order])
        (found,) = step_divergences(np.array([rate]), np.array([noise]), order)
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-11)


mechanisms = st.tuples(
    st.floats(-3.2, 0).map(lambda power: 10**power), st.floats(0.5, 5), st.integers(1, 20_000)
)


@given(st.lists(mechanisms, min_size=1, max_size=2))
def test_epsilon_is_that_of_opacus(mechanisms):
    assert rdp_epsilon(mechanisms, DELTA) == pytest.approx(opacus_epsilon(mechanisms), rel=1e-6)


@given(
    epsilon=st.sampled_from([0.5, 1, 2, 4, 9]),
    noise=st.floats(0.5, 5),
    batch_size=st.integers(32, 3072),
    epochs=st.integers(1, 300),
    rows=st.sampled_from([81, 4000, 29_250]),
)
def test_a_plan_takes_every_step_that_fits_and_no_more(epsilon, noise, batch_size, epochs, rows):
    settings = Hyperparameters(noise_multiplier=noise, batch_size=batch_size, epochs=epochs)
    plan = make_plan(settings, rows=rows, epsilon=epsilon, delta=DELTA)
    rate = min(batch_size / rows, 1)
    assert plan.sample_rate == rate
    if plan.steps:
        assert opacus_epsilon([(rate, noise, plan.steps)]) <= epsilon
        # dp-accounting bounds the series at fractional orders a little more loosely.
        assert plan.epsilon(plan.steps) == pytest.approx(
            google_epsilon(rate, noise, plan.steps), rel=0.05
        )
    if plan.steps * rate < epochs - 1e-9:
        assert opacus_epsilon([(rate, noise, plan.steps + 1)]) > epsilon
    assert (plan.steps - 1) * rate < epochs


@pytest.mark.parametrize("mechanism", [(0.0025, 1.3, 6000), (0.04, 1.5, 2250), (1.0, 5.0, 10)])
def test_prv_agrees_with_the_prv_accountant_of_opacus(mechanism):
    upper = opacus_epsilon([mechanism], PRVAccountant, eps_error=0.01)
    assert upper - 0.021 <= prv_epsilon(mechanism, DELTA) <= upper * 1.005
    assert prv_epsilon(mechanism, DELTA) < 0.96 * rdp_epsilon([mechanism], DELTA)


@pytest.mark.filterwarnings("ignore:overflow:RuntimeWarning:dp_accounting")
@hypothesis_settings(max_examples=25)
@given(st.floats(-3, 0), st.floats(0.3, 30), st.integers(1, 3000), st.floats(-8, -1))
@example(0, 5, 10, -5)  # a full batch
@example(0, 1, 200, -0.3)  # every likely loss is positive
@example(-3, 30, 1, -1)  # epsilon is 0
def test_prv_equals_dp_accounting_on_the_same_grid(log_rate, noise, steps, log_delta):
    rate, delta = 10**log_rate, 10**log_delta
    step = dp_accounting.pld.privacy_loss_distribution.from_gaussian_mechanism(
        noise, sampling_prob=rate, value_discretization_interval=prv.grid_interval(rate, noise)
    )
    expected = step.self_compose(steps).get_epsilon_for_delta(delta)
    found = prv.composed_epsilon(rate, noise, steps, delta)
    # Beyond 700, exp(-loss) underflows and dp-accounting may answer infinity.
    assert min(found, 700) == pytest.approx(min(expected, 700), rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("noise", [0.5, 5])
@pytest.mark.parametrize("batch_size", [32, 3072, "full"])
@pytest.mark.parametrize("epsilon", [1, 9])
def test_prv_plans_are_small_and_longer_at_the_corners(noise, batch_size, epsilon):
    def plan(accountant):
        settings = Hyperparameters(
            noise_multiplier=noise, batch_size=batch_size, epochs=300, accountant=accountant
        )
        return make_plan(settings, rows=29_250, epsilon=epsilon, delta=DELTA)

    tracemalloc.start()
    tight = plan("prv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert tight.steps >= plan("rdp").steps
    assert tight.epsilon(tight.steps) <= epsilon


@pytest.mark.parametrize("accountant", ["rdp", "prv"])
@pytest.mark.parametrize("epsilon", [1, 9])
def test_calibrated_noise_spends_the_whole_budget(accountant, epsilon):
    settings = Hyperparameters(noise_multiplier="calibrated", epochs=30, accountant=accountant)
    plan = make_plan(settings, rows=4096, epsilon=epsilon, delta=DELTA)
    assert plan.steps == 240
    assert 0.99 * epsilon < plan.epsilon(240) <= epsilon


def calibrated(epsilon, accountant="prv", batch_size=512, epochs=10):
    settings = Hyperparameters(
        noise_multiplier="calibrated", accountant=accountant, batch_size=batch_size, epochs=epochs
    )
    return make_plan(settings, rows=29_250, epsilon=epsilon, delta=DELTA)


@hypothesis_settings(max_examples=6)
@given(st.floats(0.09, 0.2), st.floats(1.01, 1.2), st.sampled_from([512, 3000, "full"]))
@example(0.1, 1.05, 512)
def test_calibrated_prv_noise_falls_as_epsilon_grows_and_spends_it(epsilon, growth, batch_size):
    plans = {each: calibrated(each, batch_size=batch_size) for each in (epsilon, epsilon * growth)}
    for budget, plan in plans.items():
        assert 0.995 * budget < plan.epsilon(plan.steps) <= budget
    assert plans[epsilon].noise_multiplier > plans[epsilon * growth].noise_multiplier


@given(epsilon=st.floats(0.1, 9), epochs=st.integers(1, 200))
@hypothesis_settings(max_examples=8)
def test_gaussian_accounting_is_that_of_composing_the_steps_numerically(epsilon, epochs):
    plan = calibrated(epsilon, "gaussian", "full", epochs)
    step = dp_accounting.GaussianDpEvent(plan.noise_multiplier)
    accountant = dp_accounting.pld.PLDAccountant(value_discretization_interval=epsilon / 2000)
    upper = accountant.compose(step, plan.steps).get_epsilon(DELTA)
    assert 0.997 * epsilon < plan.epsilon(plan.steps) <= min(epsilon, upper + 1e-9)
    assert plan.epsilon(plan.steps) == pytest.approx(upper, rel=1e-3)


def test_the_gaussian_accountant_needs_full_batches():
    with pytest.raises(ValueError, match="batch_size: full"):
        calibrated(1, "gaussian")


@given(noise=st.floats(0.5, 20), batch_size=st.integers(1, 4000))
def test_the_adaptive_count_and_gradient_together_cost_the_accounted_noise(noise, batch_size):
    settings = Hyperparameters(noise_multiplier=noise, batch_size=batch_size, clipping="adaptive")
    plan = make_plan(settings, rows=4000, epsilon=None, delta=DELTA)
    # Sensitivities over deviations add in squares: 1 for the gradient, 1/2 for the vote.
    assert (1 / plan.gradient_noise) ** 2 + (0.5 / plan.count_noise) ** 2 == pytest.approx(
        noise**-2
    )
