"""What a user asks of the planner: a scene, steps, and the file that holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from kineme.core.arrays import as_floats
from kineme.core.errors import KinemeError, UnknownNameError

Values = Mapping[str, float]
"""Values by channel name, in the recorded units."""


@dataclass(frozen=True)
class Scene:
    """The world as a plan finds it.

    Attributes:
        objects: Each object's pose: (x, y, z), or (x, y, z, qw, qx, qy, qz). It may name objects
            that were never demonstrated, for steps to use in place of those that were.
        state: The robot's present state, for any of its channels.
    """

    objects: Mapping[str, ArrayLike] = field(default_factory=dict)
    state: Values = field(default_factory=dict)


@dataclass(frozen=True)
class Step:
    """One skill of a plan, and how it differs from its demonstrations.

    Attributes:
        skill: Its name. None stands for the whole usual sequence.
        goal: Where it ends, at rest: values by channel name, or a row of all the channels.
        via: Points to pass, by how far through the skill they come, between 0 and 1.
        duration: Seconds of motion. Waits for a gripper come on top.
        cycles: Repetitions of a rhythmic skill.
        objects: Objects of the scene to use in place of demonstrated ones, as {demonstrated: new}.
        offsets: Shifts (x, y, z) of where it takes demonstrated objects to be.
    """

    skill: str | None = None
    goal: Values | ArrayLike | None = None
    via: Mapping[float, Values] = field(default_factory=dict)
    duration: float | None = None
    cycles: float | None = None
    objects: Mapping[str, str] = field(default_factory=dict)
    offsets: Mapping[str, ArrayLike] = field(default_factory=dict)


def number(value: Any, what: str) -> float:
    """Return one finite number."""
    array = as_floats(value, what)
    if array.size != 1:
        raise KinemeError(f"{what} must be one number, not {value!r}.")
    return array.item()


def positive(value: Any, what: str) -> float:
    """Return one positive number."""
    result = number(value, what)
    if result <= 0:
        raise KinemeError(f"{what} must be positive, not {result:g}.")
    return result


def numbers(values: Any) -> dict[str, float]:
    """Return finite numbers by name."""
    if not isinstance(values, Mapping):
        raise KinemeError(f"Give values by channel name, as in {{x: 0.4}}, not {values!r}.")
    return {name: number(value, name) for name, value in values.items()}


def read_scene(path: str | Path) -> Scene:
    """Read a YAML or JSON file with the fields of a `Scene`."""
    return Scene(**_checked(_load(path), Scene, str(path)))


def read_steps(path: str | Path) -> list[Step]:
    """Read a YAML or JSON list, each item a skill's name or the fields of a `Step`."""
    items = _load(path)
    if not isinstance(items, list) or not items:
        raise KinemeError(f"{path} must be a list of steps, such as '- reach' on each line.")
    return [
        Step(item) if isinstance(item, str) else Step(**_checked(item, Step, f"{path}, step {n}"))
        for n, item in enumerate(items, start=1)
    ]


def _load(path: str | Path) -> Any:
    import yaml

    try:
        # Every scalar stays text, so that a skill called 1 or an object called on keeps its name.
        return yaml.load(Path(path).read_bytes(), yaml.BaseLoader)
    except (OSError, yaml.YAMLError) as error:
        raise KinemeError(f"Cannot read {path}: {error}") from error


def _checked(item: Any, record: type, where: str) -> dict[str, Any]:
    known = {entry.name: entry for entry in fields(record)}
    if not isinstance(item, dict):
        raise KinemeError(f"{where} must be a mapping with any of: {', '.join(known)}.")
    for key, value in item.items():
        if key not in known:
            raise KinemeError(f"{where}: {UnknownNameError('key', key, known)}")
        if known[key].default_factory is dict and not isinstance(value, dict):
            raise KinemeError(f"{where}: {key} must be a mapping, such as {{name: value}}.")
    return item
