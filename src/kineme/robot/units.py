"""The units of a recording, which the user states and kineme never guesses."""

import math
from dataclasses import dataclass

from kineme.core.errors import KinemeError, UnknownNameError

_RADIANS = {"rad": 1.0, "deg": math.pi / 180}
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}


@dataclass(frozen=True)
class Units:
    """An angle unit and a length unit. One that was not stated is an error once it is needed."""

    names: frozenset[str]

    @classmethod
    def parse(cls, text: str | None) -> "Units":
        """Read units such as "rad,m" or "deg"."""
        names = frozenset(name.strip() for name in (text or "").split(",")) - {""}
        if unknown := names - {*_RADIANS, *_METRES}:
            raise UnknownNameError("unit", min(unknown), [*_RADIANS, *_METRES])
        if any(len(names & set(sizes)) > 1 for sizes in (_RADIANS, _METRES)):
            raise KinemeError(f"Give one angle unit and one length unit, not {text!r}.")
        return cls(names)

    @property
    def angle(self) -> str:
        """The name of the recorded unit of angle."""
        return self._stated("angle", _RADIANS)

    @property
    def length(self) -> str:
        """The name of the recorded unit of length."""
        return self._stated("length", _METRES)

    @property
    def radians(self) -> float:
        """Radians in one recorded unit of angle."""
        return _RADIANS[self.angle]

    @property
    def metres(self) -> float:
        """Metres in one recorded unit of length."""
        return _METRES[self.length]

    def _stated(self, quantity: str, sizes: dict[str, float]) -> str:
        if stated := self.names & set(sizes):
            return min(stated)
        raise KinemeError(
            f"kineme never guesses units for a robot. Say whether the recorded {quantity}s are in "
            f"{' or '.join(sizes)} with --units, such as --units rad,m or --units deg,mm."
        )
