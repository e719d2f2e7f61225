"""Files that were written in format 1 keep loading, and keep their answers."""

import json
import re

import numpy as np
import pytest

import fastclust as fc
from fastclust._saving.kinds import KINDS
from tests.saving.models import MODELS, answers
from tests.saving.write_format_1 import FOLDER


@pytest.mark.parametrize("name", MODELS)
def test_a_kept_file_gives_its_recorded_answers(name):
    expected = json.loads((FOLDER / f"{name}.json").read_text(encoding="ascii"))
    assert answers(name, fc.load(FOLDER / f"{name}.npz")) == expected


def test_every_saved_kind_has_a_kept_file():
    kept = set()
    for path in FOLDER.glob("*.npz"):
        with np.load(path) as members:
            kept |= set(re.findall(r'"record":"(\w+)"', members["fastclust"].tobytes().decode()))
    assert kept >= KINDS.keys()
