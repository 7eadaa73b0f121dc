"""What a whole search costs in privacy."""

from collections.abc import Sequence

from mimicdp.privacy.accounting import ORDERS, Mechanism


def repeat_and_select_epsilon(candidate: Mechanism, mean_trials: int, delta: float) -> float:
    """Theorem 2 of Papernot and Steinke (2022).

    It holds only for a geometric number of candidates, drawn without regard to earlier scores,
    each of them this mechanism, of which the best alone is released.
    """
    import dp_accounting as dp

    rate, noise, steps = candidate
    step = dp.PoissonSampledDpEvent(rate, dp.GaussianDpEvent(noise))
    training = dp.SelfComposedDpEvent(step, steps)
    search = dp.dp_event.RepeatAndSelectDpEvent(training, mean_trials, shape=1)
    return float(dp.rdp.RdpAccountant(_usable(ORDERS)).compose(search).get_epsilon(delta))


def _usable(orders: Sequence[float]) -> list[float]:
    # dp-accounting's series do not converge below this order, and it warns of each.
    return [order for order in orders if order >= 2]
