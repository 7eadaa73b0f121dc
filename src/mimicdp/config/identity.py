"""How stored work is named: by a digest of its settings, and by the revision of the code."""

import hashlib
import json
from typing import Any

# Raise this by hand, and only when old results were wrong: it retrains every user's studies. New
# behaviour comes as a new setting instead. The tests in tests/compatibility notice when results
# change. A revision is "v" and ten hexadecimal digits.
TRAINING_REVISION = "v23d3276c1f"


def digest(content: Any, length: int = 16) -> str:
    text = json.dumps(content, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:length]
