"""HDF5 files: a group for each episode (robomimic, LIBERO, Isaac Lab), or one episode (ALOHA)."""

import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import h5py

from kineme.formats.arrays import choose, is_episode
from kineme.formats.options import Options
from kineme.formats.sources import natural
from kineme.formats.table import (
    Episode,
    Piece,
    Skipped,
    Table,
    UnreadableError,
    block,
    join,
    left_out,
    reading,
)

_EPISODES_IN_A_PART = 128
_SIMULATOR = re.compile(r"(states|env_states|initial_state|next_obs|(obs/)?datagen_info)(/.*)?")
_ALOHA_RATE = 50.0
_ALOHA_ARM = (
    "waist",
    "shoulder",
    "elbow",
    "forearm_roll",
    "wrist_angle",
    "wrist_rotate",
    "gripper",
)
_ALOHA_JOINTS = [f"{side}_{joint}" for side in ("left", "right") for joint in _ALOHA_ARM]


def split(path: Path, name: str, options: Options) -> list[Piece]:
    """Return runs of episodes, in numerical order."""
    path = path.absolute()
    with h5py.File(path, "r", locking=False) as file:
        home = "data" if isinstance(file.get("data"), h5py.Group) else "/"
        keys = sorted(filter(is_episode, file[home]), key=natural)
    groups = {f"{name}/{key}": f"{home}/{key}" for key in keys} or {name: "/"}
    size = path.stat().st_size // len(groups)
    chosen = [item for item in groups.items() if options.selects_name(item[0])]
    shares = [
        chosen[at : at + _EPISODES_IN_A_PART] for at in range(0, len(chosen), _EPISODES_IN_A_PART)
    ]
    return [
        Piece(str(path), tuple(dict(share)), partial(_load, path, share), size=size * len(share))
        for share in shares
    ]


def _load(path: Path, share: Sequence[tuple[str, str]]) -> list[Table | Skipped]:
    results: list[Table | Skipped] = []
    with h5py.File(path, "r", locking=False) as file:
        rate, order = _conventions(file)
        labels = _ALOHA_JOINTS if "observations/qpos" in file else None
        for name, key in share:
            try:
                with reading(path if key == "/" else f"{name} in {path}"):
                    fields, notes = _fields(file[key])
                    kept, more = choose(fields)
                    names, values = join([block(key, fields[key][()], labels) for key in kept])
            except UnreadableError as error:
                results.append(Skipped(name, str(error)))
            else:
                episodes = [Episode(name, 0, len(values))]
                results.append(
                    Table(str(path), names, values, episodes, None, rate, order, notes=notes + more)
                )
    return results


def _fields(group: h5py.Group) -> tuple[dict[str, h5py.Dataset], tuple[str, ...]]:
    """Return an episode's arrays, observations first. The simulator's stand in if there are none."""
    keys: list[str] = []
    group.visit(keys.append)
    observed = any(key.startswith("obs") for key in keys)
    inner = {key: found[1] for key in keys if (found := _SIMULATOR.fullmatch(key))}
    inner = {key: top for key, top in inner.items() if observed or top != "states"}
    parents = {key.rpartition("/")[0] for key in keys}
    leaves = sorted(set(keys) - set(inner) - parents, key=lambda key: ("action" in key, key))
    fields = {key: item for key in leaves if isinstance(item := group[key], h5py.Dataset)}
    return fields, left_out(sorted(set(inner.values())), "as the simulator's own records")


def _conventions(file: h5py.File) -> tuple[float | None, str | None]:
    """Return the rate and the quaternion order of the program that wrote a file, where known."""
    if "observations/qpos" in file:
        return _ALOHA_RATE, None
    text = file["data"].attrs.get("env_args") if "data" in file else None
    settings: dict[str, Any] = json.loads(text) if text else {}
    if str(settings.get("env_name")).startswith("Isaac"):
        clock = settings.get("sim_args", {})
        step = clock.get("dt", 0) * clock.get("decimation", 1)
        return 1 / step if step > 0 else None, "wxyz"
    rate = settings.get("env_kwargs", {}).get("control_freq", 0)
    return float(rate) if rate > 0 else None, "xyzw" if settings else None
