import ast

import pytest

from mimicdp.config.identity import PACKAGE, TRAINING_CODE, digest, logic

SOURCE = """
class Clip:
    def scale(self, norm, bound=1.0):
        name = f"{norm:>{bound}.3f} of {self!r}"
        return min(bound / norm, 1), [name[1:], b"x", ..., lambda *rest: {**rest}]
"""


def fingerprint(source):
    return digest(logic(ast.parse(source)))


def test_the_digest_is_the_one_that_python_3_11_to_3_13_compute():
    assert fingerprint(SOURCE) == "a4effe21157a300b"


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("bound=1.0):", 'bound=1.0):  # why\n        """What."""\n', True),
        ("norm, bound=1.0)", "norm: float,\n bound: float = 1.00) -> tuple", True),
        ("min(", "max(", False),
        ("norm, 1)", "norm, 1.0)", False),
        ("bound / norm", "norm / bound", False),
        ("[1:]", "[:1]", False),
    ],
)
def test_only_logic_counts(old, new, same):
    assert (fingerprint(SOURCE.replace(old, new)) == fingerprint(SOURCE)) == same


def test_whatever_a_trial_imports_is_in_the_digest_or_cannot_change_it():
    covered = {path for pattern in TRAINING_CODE for path in PACKAGE.glob(pattern)}
    imported = {
        PACKAGE.joinpath(*node.module.split(".")[1:]).with_suffix(".py")
        for path in covered
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("mimicdp")
    }
    containers = {"base", "files", "identity", "outcome", "settings", "study"}
    assert {path.stem for path in imported - covered} == containers
