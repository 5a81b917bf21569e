"""What every client is asked to store, and how the answers are checked."""

import random
from typing import Final

NAMES: Final = ["c++", "a b", "100%", "%41", "#1", "why?", "k=é", "数据"]

# Three blocks of the tests' cluster, the last ending inside a checksum chunk.
DATA: Final = random.Random(1).randbytes(2 * 2**20 + 1001)


def expect(what: str, got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"{what}: got {got!r:.300}, want {want!r:.300}")
