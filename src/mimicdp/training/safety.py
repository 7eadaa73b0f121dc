"""Checks on a user's model. Clipping bounds a row's influence only if the rows never mix.

Opacus's validator knows a few layers by name, and accepts `x - x.mean(0)`. These checks look at
behaviour, on invented rows. They catch mistakes; they cannot prove that there are none.
"""

import copy
import warnings
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import torch
from opacus import GradSampleModule
from opacus.validators import ModuleValidator
from torch import Tensor, nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.models import model_of
from mimicdp.config.study import Study
from mimicdp.config.training import DEFAULTS, corners
from mimicdp.core.errors import InputError
from mimicdp.data.dataset import load_dataset
from mimicdp.training.examples import feature_splits
from mimicdp.training.gradients.ghost import GhostGradients
from mimicdp.training.gradients.terms import unit_norms, weighted_sums
from mimicdp.training.model import Shape, Traits, build_model, losses, trainable
from mimicdp.training.models.own import Builder, builder_of, check_unchanged, explained

ROWS = 7
# Relative differences. Batches of one shape are rounded alike, and those of two shapes are not.
SAME_SHAPE, OTHER_SHAPE = 1e-6, 1e-3
MIXING = (
    "so clipping cannot bound one row's influence, and epsilon would not hold. Look for a mean, "
    "softmax, normalisation or reshape over dimension 0."
)


class Unfit(InputError):
    """Its message ends the sentence that says which model is refused."""


def check_studies(studies: Iterable[Study], results_dir: Path) -> None:
    """Raise InputError if a user's model is unfit at any end of its search space."""
    dataset = load_dataset(results_dir / "data")
    shape = feature_splits(dataset, torch.device("cpu")).train.shape
    for study in studies:
        if model_of(study.fixed.get("model", DEFAULTS["model"])).own:
            check_unchanged(study)
            for settings in corners(study.fixed, study.space):
                check_model(settings, shape, private=study.private)


def check_model(settings: Hyperparameters, shape: Shape, *, private: bool) -> Traits:
    """Raise InputError if the user's model is unfit, and otherwise say how to train it."""
    architecture = {"model", "arguments", *settings.kind.settings}
    builder = builder_of(settings.model)
    return _check_once(settings.model_dump_json(include=architecture), shape, private, builder)


@lru_cache(maxsize=1024)
def _check_once(architecture: str, shape: Shape, private: bool, builder: Builder) -> Traits:
    settings = Hyperparameters.model_validate_json(architecture)
    model = build_model(settings, shape, seed=0, private=private)
    try:
        with (
            torch.random.fork_rng(devices=[]),
            warnings.catch_warnings(action="ignore"),
            explained(settings.model, "a trial step"),
        ):
            probe = Probe(model, shape)
            probe.check_basics()
            if not private:
                return Traits()
            probe.check_privacy()
            values = probe.ghost_values()
            return Traits(values is not None, probe.draws_random_numbers(), values)
    except Unfit as reason:
        given = f" with {settings.arguments}" if settings.arguments else ""
        raise InputError(f"model: {settings.model}{given} is refused: {reason}") from None


def _differ(one: Tensor, other: Tensor, tolerance: float) -> bool:
    return not (one - other).norm() <= tolerance * other.norm()


def _seeded(model: nn.Module, x: Tensor) -> Tensor:
    torch.default_generator.manual_seed(1)  # the same dropout in every pass
    return model(x.clone())


class Probe:
    def __init__(self, model: nn.Module, shape: Shape) -> None:
        torch.default_generator.manual_seed(0)
        self.model, self.shape = model.float().train(), shape
        # A branch behind a weight that starts at zero would otherwise stay hidden.
        for parameter in trainable(model):
            parameter.data += torch.randn_like(parameter) * 0.01
        self.x = torch.randn(ROWS, shape.inputs)
        self.y = torch.eye(shape.outputs + 1)[torch.arange(ROWS) % 2, : shape.outputs]
        if shape.multiclass:
            self.y = self.y.softmax(1)

    def _losses(self, logits: Tensor) -> Tensor:
        return losses(logits, self.y[: len(logits)], multiclass=self.shape.multiclass)

    def check_basics(self) -> None:
        model = copy.deepcopy(self.model)
        logits = model(self.x.clone())
        if (found := tuple(getattr(logits, "shape", ()))) != (ROWS, self.shape.outputs):
            raise Unfit(
                f"for {ROWS} rows it should return logits of shape {(ROWS, self.shape.outputs)}, "
                f"but returned a {type(logits).__name__} of shape {found}."
            )
        if not (logits.requires_grad and logits.isfinite().all()):
            raise Unfit("its output should be finite, and depend on weights that can be trained.")
        self._check_logits()
        self._losses(logits).sum().backward()
        for name, parameter in model[1].named_parameters():  # type: ignore[index]
            if parameter.requires_grad and parameter.grad is None:
                raise Unfit(f"{name} is never used. Remove it, or set requires_grad to False.")

    @torch.no_grad()
    def _check_logits(self) -> None:
        """Refuse outputs that are confined to [0, 1], however the model gets there."""
        model, outputs = copy.deepcopy(self.model).eval(), []
        for fresh in (True, False) * 4:
            for parameter in trainable(model):
                parameter.normal_() if fresh else parameter.neg_()
            outputs.append(model(self.x * 3))
        found = torch.cat(outputs).nan_to_num(0.5)
        if found.min() >= 0 and found.max() <= 1:
            raise Unfit(
                "its outputs always lie between 0 and 1, as probabilities do. It should return "
                "logits, since a second sigmoid would confine every risk to between 0.5 and 0.73. "
                "Remove the final sigmoid or softmax."
            )

    def check_privacy(self) -> None:
        if errors := ModuleValidator.validate(self.model, strict=False):
            raise Unfit(f"Opacus cannot train it privately. {errors[0]}")
        self._check_state()
        self._check_rows_stay_apart()
        self._check_opacus_gradients()
        self._check_a_row_alone()
        self._check_predictions_stay_apart()

    def _check_state(self) -> None:
        model = copy.deepcopy(self.model)
        before = copy.deepcopy(dict([*model.named_buffers(), *model.named_parameters()]))
        self._losses(_seeded(model, self.x * 3 + 1)).sum().backward()
        for name, value in [*model.named_buffers(), *model.named_parameters()]:
            if name not in before or not torch.equal(value, before[name]):
                raise Unfit(
                    f"a training pass changes {name.removeprefix('1.')}, which would keep "
                    "something of the rows without clipping or noise."
                )
        if _differ(_seeded(model, self.x), _seeded(copy.deepcopy(self.model), self.x), SAME_SHAPE):
            raise Unfit(
                "the same rows give another output after an earlier batch, so it may keep "
                "something of the rows without clipping or noise. Keep no state between calls, "
                "and draw random numbers from torch alone."
            )

    def _by_opacus(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs, and each row's gradient as training would clip it."""
        model = GradSampleModule(copy.deepcopy(self.model), loss_reduction="sum")
        logits = _seeded(model, x)
        self._losses(logits).sum().backward()
        samples = [getattr(parameter, "grad_sample", None) for parameter in trainable(model)]
        parts = [each for each in samples if isinstance(each, Tensor) and len(each) == len(x)]
        if len(parts) < len(samples):
            raise Unfit(
                "Opacus finds no gradient per row for some of its weights. Call each layer as "
                "layer(x), with the rows in dimension 0 of x."
            )
        return logits.detach(), torch.cat([part.reshape(len(x), -1) for part in parts], dim=1)

    def _check_rows_stay_apart(self) -> None:
        usual = self._by_opacus(self.x)
        for row, size in ((0, 1), (ROWS // 2, 100), (ROWS - 1, -100), (1, 0)):
            x, others = self.x.clone(), torch.arange(ROWS) != row
            x[row] = torch.randn(self.shape.inputs) * size
            for what, old, new in zip(
                ("output", "gradient"), usual, self._by_opacus(x), strict=True
            ):
                if _differ(new[others], old[others], SAME_SHAPE):
                    raise Unfit(f"changing one row changes another row's {what}, {MIXING}")

    def _by_autograd(self, model: nn.Module, x: Tensor, row: int) -> Tensor:
        parts = torch.autograd.grad(self._losses(_seeded(model, x))[row], trainable(model))
        return torch.cat([part.flatten() for part in parts])

    def _same_gradient(self, found: Tensor, expected: Tensor) -> bool:
        """Weight by weight, lest a large layer hide a small one's error."""
        sizes = [parameter.numel() for parameter in trainable(self.model)]
        floor = expected.norm() * SAME_SHAPE * 10
        return not any(
            _differ(one, other, OTHER_SHAPE) and not (one - other).norm() <= floor
            for one, other in zip(found.split(sizes), expected.split(sizes), strict=True)
        )

    def _check_opacus_gradients(self) -> None:
        for row, found in enumerate(self._by_opacus(self.x)[1]):
            if not self._same_gradient(found, self._by_autograd(self.model, self.x, row)):
                raise Unfit(
                    "Opacus's gradient for a row differs from autograd's. Use each weight "
                    "only by calling its own layer, keep the rows in dimension 0, and leave "
                    "dropout out of modules that hold an nn.Parameter themselves."
                )

    def _check_a_row_alone(self) -> None:
        """Adding or removing a row changes the others' number and positions, not their values."""
        model = copy.deepcopy(self.model)
        # Dropout draws by position, so with it only the mode for predictions can be compared.
        model.train(torch.equal(model(self.x.clone()), model(self.x.clone())))
        self.y = self.y[:1].expand(ROWS, -1)
        for row in (0, ROWS - 1):
            alone = self._by_autograd(model, self.x[row : row + 1], 0)
            if _differ(self._by_autograd(model, self.x, row), alone, OTHER_SHAPE):
                raise Unfit(f"a row's gradient depends on the batch's size or order, {MIXING}")

    @torch.no_grad()
    def _check_predictions_stay_apart(self) -> None:
        """A release calibrates on its rows' predictions, and bounds each patient's part in that."""
        model = copy.deepcopy(self.model).eval()
        usual, others = _seeded(model, self.x), torch.cat([self.x[:1], self.x[1:] * -100])
        if _differ(_seeded(model, others)[:1], usual[:1], SAME_SHAPE):
            raise Unfit(f"in evaluation mode, one row's output depends on the others, {MIXING}")

    def draws_random_numbers(self) -> bool:
        before = torch.get_rng_state()
        copy.deepcopy(self.model)(self.x.clone())
        return not torch.equal(before, torch.get_rng_state())

    def ghost_values(self) -> int | None:
        """How many values ghost norms keep for a row, or None if they differ from Opacus's."""
        model, expected = copy.deepcopy(self.model), self._by_opacus(self.x)[1]
        torch.default_generator.manual_seed(1)
        try:
            terms = GhostGradients(model).terms(self.x.clone(), lambda z: self._losses(z).sum(), 1)
            norms = unit_norms(terms, torch.empty(ROWS))
            rows = [dict(weighted_sums(terms, factors)) for factors in torch.eye(ROWS)]
            found = [torch.cat([row[each].flatten() for each in trainable(model)]) for row in rows]
        except Exception:  # such as a layer that takes or returns something other than tensors
            return None
        same_rows = all(map(self._same_gradient, found, expected))
        if not same_rows or _differ(norms, expected.norm(dim=1), OTHER_SHAPE):
            return None
        return sum(each.numel() for term in terms for each in vars(term.gradient).values()) // ROWS
