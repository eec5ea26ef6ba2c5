"""The robot and the objects, as they will be at one moment of a plan."""

from collections.abc import Mapping, Sequence
from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Floats, as_floats
from kineme.core.channels import Role
from kineme.core.errors import KinemeError, UnknownNameError
from kineme.planning.anatomy import OBJECT_ROLES, Anatomy
from kineme.planning.envelope import FAR, Envelope
from kineme.planning.request import Scene, Step, Values, numbers
from kineme.planning.ties import POSE_SIZE, to_frame, to_world
from kineme.planning.uses import Anchor, Leg, Use

_MOVED = 0.03  # Share of the range of the hands' positions.
_OTHER_UNITS = {Role.POSITION: (1e3, 1e2, 1e-2, 1e-3), Role.JOINT: (180 / np.pi, np.pi / 180)}


class Stage:
    """Knows where every object is, and moves those that a hand carries.

    Attributes:
        poses: The pose of each object, demonstrated or not.
    """

    def __init__(self, anatomy: Anatomy, envelope: Envelope, usual: Floats, scene: Scene) -> None:
        self._anatomy, self._envelope, self._usual = anatomy, envelope, usual
        self._columns = {
            channel.name: index for index, channel in enumerate(anatomy.chart.recorded)
        }
        if scene.objects and not (anatomy.objects and anatomy.hands):
            raise KinemeError(
                "This library cannot adapt to objects: that needs demonstrations with both the "
                "objects' positions and the hand's. For joint recordings, learn with --robot."
            )
        self.poses = {name: usual[body.pose] for name, body in anatomy.objects.items()}
        self.poses |= {name: self._pose(name, pose) for name, pose in scene.objects.items()}
        self._given = set(scene.objects)
        self._reached: dict[str, str] = {}  # What a hand last went to as each demonstrated object.
        self._former: dict[str, Floats] = {}  # Where that lay before the hand moved it.

    def aside(self) -> "Stage":
        """Return a copy on which to try a place, without this one remembering the visit."""
        other = copy(self)
        other._reached, other._former = dict(self._reached), dict(self._former)
        return other

    def columns(self, values: Values) -> dict[int, float]:
        """Return named values by column. A command and its measurement stand for each other."""
        found = {}
        for name, value in numbers(values).items():
            if name not in self._columns:
                raise UnknownNameError("channel", name, self._columns)
            if self._anatomy.channels[self._columns[name]].role in OBJECT_ROLES:
                raise KinemeError(f"{name!r} describes an object. Give it in the scene's objects.")
            found[self._columns[name]] = value
        for group in self._anatomy.motion:
            given = [column for column in group.columns if column in found]
            if given and group.role in _OTHER_UNITS:
                point = np.array([found[column] for column in given])
                names = ", ".join(self._anatomy.channels[column].name for column in given)
                weights = self._envelope.weights[given]
                self._refuse_other_units(names, point, given, weights, group.role)
        twins = {self._anatomy.twin(column): value for column, value in found.items()}
        return {column: value for column, value in (twins | found).items() if column is not None}

    def set(self, row: Floats, values: dict[int, float]) -> Floats:
        """Return a row with some columns changed, and unit quaternions."""
        chart = self._anatomy.chart
        changed = chart.lower(row[None], chart.usual)[0]
        changed[list(values)] = list(values.values())
        changed = chart.lift_point(changed)
        for columns in self._anatomy.quaternions:
            changed[columns] = _unit(changed[columns], self._anatomy.channels[columns[0]].name)
        return changed

    def towards(self, row: Floats, values: dict[int, float]) -> Floats:
        """Return the (D,) move from a row to some values, turning the short way."""
        return self._anatomy.near(self.set(row, values), row) - row

    def check(self, step: Step) -> None:
        """Refuse a step that names an object which is not there."""
        for name in (*step.objects, *step.offsets):
            if name not in self._anatomy.objects:
                raise UnknownNameError("demonstrated object", name, self._anatomy.objects)
        for name in step.objects.values():
            if str(name) not in self.poses:
                raise UnknownNameError("object in the scene", name, self.poses)

    def tie(self, row: Floats, anchor: Anchor, step: Step) -> bool:
        """Put the hands in a row beside the objects that an anchor ties them to, if any."""
        ties = anchor.ties if self._given or step.objects or step.offsets else ()
        ties = tuple(tie for tie in ties if not tie.former or tie.object in self._former)
        for tie in ties:
            found = self._former[tie.object] if tie.former else self._find(tie.object, step)
            pose = tie.place(found)
            row[self._anatomy.hands[tie.hand].pose[: len(pose)]] = pose
            if not tie.former:
                self._reached[tie.object] = step.objects.get(tie.object, tie.object)
                self._former[tie.object] = found
        return bool(ties)

    def unexplained(self, anchor: Anchor) -> bool:
        """Tell whether a scene's objects leave open a place that varied in the demonstrations."""
        return bool(self._given) and not anchor.ties and anchor.scatter > _MOVED

    def forgotten(self, anchor: Anchor) -> list[str]:
        """Name the objects whose former place an anchor needs, though this plan never saw it."""
        needed = (tie.object for tie in anchor.ties if tie.former and self._given)
        return [name for name in needed if name not in self._former]

    def carry(self, points: Floats, carried: Mapping[str, int], step: Step) -> None:
        """Move objects along with the hands in (N, D) points, and write them into the points."""
        for role, hand in carried.items():
            name = step.objects.get(role, self._reached.get(role, role))
            pose, hands = self.poses[name], points[:, self._anatomy.hands[hand].pose]
            if hands.shape[1] == POSE_SIZE:
                path = to_world(hands, to_frame(hands[0], pose))
            else:
                path = np.tile(pose, (len(points), 1))
                path[:, : hands.shape[1]] += hands - hands[0]
            self.poses[name] = path[-1]
            if name in self._anatomy.objects:
                points[:, self._anatomy.objects[name].pose] = path

    def show(self, row: Floats) -> None:
        """Write the objects' poses into a row."""
        for name, body in self._anatomy.objects.items():
            row[body.pose] = self.poses[name]

    def refuse_unheeded(self, uses: Sequence[Use], steps: Sequence[Step]) -> None:
        """Refuse to move or replace an object that may matter, but that no skill is tied to.

        An object is known not to matter only if it lay in various places, was left alone, and
        other objects explained the motion. One that stands in for another may lie anywhere.
        """
        legs = [leg for use in uses for leg in use.legs]
        tied = {tie.object for leg in legs for tie in leg.end.ties}
        replaced = {name for step in steps for name in (*step.objects, *step.offsets)}
        stand_ins = {str(name) for step in steps for name in step.objects.values()}
        for name in (name for name in self._anatomy.objects if name not in tied):
            if name in replaced or (
                name in self._given - stand_ins and self._displaced(name, legs, bool(tied))
            ):
                raise KinemeError(
                    f"The demonstrations do not show how the robot follows {name!r}, so it cannot "
                    "be moved or replaced. Record a few with it in different places, in the hand's "
                    "frame and unit, or give goals. If it does not matter, leave it out of the "
                    "scene."
                )

    def _displaced(self, name: str, legs: list[Leg], explained: bool) -> bool:
        """Tell whether the scene moves an object, and that might make a difference."""
        hand, columns = self._anatomy.hands[0].position, self._anatomy.objects[name].position
        ranges = self._envelope.high - self._envelope.low
        near = _MOVED * np.linalg.norm(ranges[hand])
        if np.linalg.norm(self.poses[name][: len(columns)] - self._usual[columns]) <= near:
            return False
        if not explained or len(hand) != len(columns) or np.linalg.norm(ranges[columns]) <= near:
            return True
        return any(name in leg.carried for leg in legs) or any(
            grip.scatter > _MOVED or np.linalg.norm(grip.row[hand] - grip.row[columns]) < 3 * near
            for grip in (leg.end for leg in legs if leg.switch and not leg.end.ties)
        )

    def _refuse_other_units(
        self, what: str, values: Floats, columns: list[int], weights: Floats, role: Role
    ) -> None:
        """Refuse values that lie far from the demonstrations, and among them in another unit."""
        envelope = self._envelope
        distance = np.max(envelope.beyond(values, columns) * weights)
        for factor in _OTHER_UNITS[role] if distance > FAR and np.count_nonzero(values) > 1 else ():
            fits = np.max(envelope.beyond(values * factor, columns) * weights) < FAR / 2
            # Any values shrink to near zero, so a smaller unit needs a greater distance.
            if fits and distance > FAR / factor / 5:
                raise KinemeError(
                    f"The values for {what} lie far outside the demonstrations, and would fit them "
                    f"if multiplied by {factor:.4g}. Give them in the recorded unit."
                )

    def _find(self, role: str, step: Step) -> Floats:
        """Return the pose of whatever a step uses as a demonstrated object."""
        name, body = step.objects.get(role, role), self._anatomy.objects[role]
        if self._given and name not in self._given:
            raise KinemeError(f"The motion is tied to {name!r}, so add that object to the scene.")
        pose, known = self._usual[body.pose], self.poses[name][: len(body.pose)]
        pose[: len(known)] = known
        if role in step.offsets:
            offset = as_floats(step.offsets[role], f"The offset of {role!r}")
            if offset.shape != (len(body.position),):
                raise KinemeError(f"The offset of {role!r} needs {len(body.position)} numbers.")
            pose[: len(offset)] += offset
        return pose

    def _pose(self, name: str, given: ArrayLike) -> Floats:
        """Check a pose from the scene, and give it the form that was recorded for its object."""
        pose = as_floats(given, f"The pose of {name!r}").copy()
        size = len(self._anatomy.hands[0].position)
        body = self._anatomy.objects.get(name)
        if body and pose.shape == (6,) and max(body.pose) >= len(self._columns):
            angles = dict(zip(body.position + body.pose[4:], pose.tolist(), strict=True))
            pose = self.set(self._usual, angles)[body.pose]
        if pose.shape not in ((size,), (POSE_SIZE,)):
            raise KinemeError(
                f"The pose of {name!r} must be a position of {size} numbers, "
                "or x, y, z, qw, qx, qy, qz, or the position and the three angles recorded for it."
            )
        hand = self._anatomy.hands[0]
        columns = (body or hand).position
        weight = self._envelope.weights[hand.position[:1]]  # Objects are on the hand's scale.
        self._refuse_other_units(repr(name), pose[: len(columns)], columns, weight, Role.POSITION)
        if len(pose) == POSE_SIZE:
            pose[3:] = _unit(pose[3:], name)
        usual = self.poses.get(name, pose)
        return np.concatenate([pose, usual[len(pose) :]])[: len(usual)]


def _unit(quaternion: Floats, what: str) -> Floats:
    size = np.linalg.norm(quaternion)
    if abs(size - 1) > 0.1:
        raise KinemeError(f"The quaternion of {what!r} has length {size:.3g}; it must be 1.")
    return quaternion / size
