"""Input past a limit is refused by that limit, in a process that has little memory."""

import subprocess
import sys

from mimicdp.commands.init import TEMPLATE

LEVELS = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
MERGES = [f"a{n}: &a{n} {{<<: [{', '.join([f'*a{n - 1}'] * 9)}]}}" for n in range(1, 12)]
CASES = {
    "bootstrap: 1000000000": "limit of 1,000,000",
    "seeds: 5000": "limit of 1,000",
    "defaults: {width: 100000000}": "equal to 1000000",
    "\n".join(["a0: &a0 [x]", *LEVELS]): "limit of 200,000 values",
    "\n".join(["a0: &a0 {x: 1}", *MERGES]): "limit of 200,000 values",
    "run: &self [*self]": "limit of 200,000 values",
    "defaults: &self {width: *self}": "limit of 200,000 values",
    "run: " + "[" * 5000: "limit of 200,000 values",
    "#" * 2_000_000: "limit of 1,000,000 bytes",
}
PROGRAM = """
import resource, sys
from pathlib import Path
from mimicdp import InputError
from mimicdp.config.loading import MAIN_CONFIG, load_settings
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
for path in sys.argv[1:]:
    try:
        print(load_settings([MAIN_CONFIG, Path(path)], {}) and "accepted")
    except InputError as error:
        print(repr(str(error)))
"""


def test_each_refusal_states_its_limit(tmp_path):
    paths = [tmp_path / f"{number}.yaml" for number in range(len(CASES))]
    for path, text in zip(paths, CASES, strict=True):
        path.write_text(text)
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, *paths], cwd=TEMPLATE, text=True
    )
    for line, path, limit in zip(output.splitlines(), paths, CASES.values(), strict=True):
        assert limit in line
        assert path.name in line
