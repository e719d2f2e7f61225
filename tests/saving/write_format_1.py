"""Adds the files that tests/saving/format_1/ lacks: `python -m tests.saving.write_format_1`.

Those already there stand for files that users hold, so they are never written again.
"""

import json
from pathlib import Path

from tests.saving.models import MODELS, answers

FOLDER = Path(__file__).parent / "format_1"


def main():
    FOLDER.mkdir(exist_ok=True)
    for name, (fit, _) in MODELS.items():
        if not (FOLDER / f"{name}.npz").exists():
            model = fit()
            model.save(FOLDER / f"{name}.npz")
            expected = json.dumps(answers(name, model)) + "\n"
            (FOLDER / f"{name}.json").write_text(expected, encoding="ascii")
            print(f"wrote {name}")


if __name__ == "__main__":
    main()
