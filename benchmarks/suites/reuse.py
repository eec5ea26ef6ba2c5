"""Success on the simulated arm in unseen layouts, beside two baselines, and the speed of planning.

Every method gets the same five unlabelled demonstrations and the same layouts. To try other
demonstrations, give seeds: python -m benchmarks.suites.reuse 1 2 3
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from movement_primitives.dmp import DMP, CartesianDMP

import kineme
from benchmarks.harness import race, ratio_table, table
from kineme.core import rotations
from kineme.core.channels import Channel, Role
from kineme.core.records import Demonstration, Labelling, Segment
from kineme.planning import Scene, learn_planner, read_steps
from kineme.sim import layout_of, random_layout, record, replay, supports
from kineme.sim.layout import CLOSED, COMMAND, HAND, HOME, OBJECTS, POSES
from kineme.skills import fit_skill

EXAMPLE = Path(__file__).parents[2] / "examples" / "pick_and_place"
LAYOUTS, LAYOUT_SEED = 100, 2718
PLACED = {"red_cube": "target"}
STACKED = PLACED | {"green_cube": "red_cube", "blue_cube": "green_cube"}


def succeeds(plan, wanted):
    return wanted.items() <= supports(layout_of(replay(plan).values[-1])).items()


def nearest(demos, layout):
    """Return the demonstration whose red cube and target lay nearest, set in the new layout."""

    def distance(demo):
        shown = layout_of(demo.values[0])
        return sum(np.linalg.norm(shown[o][:3] - layout[o][:3]) for o in ("red_cube", "target"))

    values = (demo := min(demos, key=distance)).values.copy()
    values[:, POSES] = np.concatenate([layout[name] for name in OBJECTS])
    return replace(demo, values=values)


def one_dmp(demo, shown, layout):
    """Fit one DMP up to the release, and move its goal with the target.

    Fitted to the very end, its goal would be the home pose, and it could only replay.
    """
    release = np.flatnonzero(demo.values[:, COMMAND] == CLOSED)[-1] + 1
    times, values = demo.times[:release], demo.values.copy()
    dmp = CartesianDMP(times[-1], times[1], n_weights_per_dim=50, smooth_scaling=True)
    dmp.imitate(times, values[:release, HAND])
    old, new, hand = shown["target"], layout["target"], values[release, HAND]
    turn = rotations.multiply(new[3:], rotations.conjugate(old[3:]))
    goal = np.r_[hand[:3] + new[:3] - old[:3], rotations.multiply(turn, hand[3:])]
    dmp.configure(start_y=values[0, HAND], goal_y=goal)
    path = dmp.open_loop()[1][:release]
    values[: len(path), HAND], values[len(path) :, HAND] = path, goal
    return replace(demo, values=values)


def success(title, demos):
    library, stack = kineme.learn(demos), read_steps(EXAMPLE / "stack.yaml")
    shown = {demo.name: layout_of(demo.values[0]) for demo in demos}
    for demo in demos:  # The baselines are sound: they succeed in the layouts that were shown.
        assert succeeds(demo, PLACED)
        assert succeeds(one_dmp(demo, shown[demo.name], shown[demo.name]), PLACED)

    rng, wins = np.random.default_rng(LAYOUT_SEED), np.zeros(4, dtype=int)
    for _ in range(LAYOUTS):
        layout = random_layout(rng)
        scene = Scene(layout, dict(zip(demos[0].channel_names, HOME, strict=False)))
        demo = nearest(demos, layout)
        wins += [
            succeeds(library.plan(scene=scene), PLACED),
            succeeds(one_dmp(demo, shown[demo.name], layout), PLACED),
            succeeds(demo, PLACED),
            succeeds(library.plan(stack, scene=scene), STACKED),
        ]
    return [title, *wins]


def speed():
    """Ten skills of 7 joints and 1 s each, against the peer's rollout of one such skill."""
    rng, times = np.random.default_rng(0), np.arange(10_001) / 1000
    joints = np.sin(times[:, None] * rng.uniform(1, 3, 7) + rng.uniform(0, 6, 7))
    channels = tuple(Channel(f"joint{n}", Role.JOINT) for n in range(7))
    demo = Demonstration("demo", times, joints, channels)
    steps = tuple(Segment("demo", 1000 * n, 1000 * n + 1001, f"skill_{n}") for n in range(10))
    skills = [
        fit_skill(s.skill, [demo.span(s.start, s.stop)], primitive="dmp", n_basis=50) for s in steps
    ]
    planner = learn_planner(skills, [demo], [Labelling("demo", steps)])
    goals = {skill.name: skill.goal + 0.01 for skill in skills}

    peer = DMP(7, 1.0, 0.001, n_weights_per_dim=50)
    peer.imitate(times[:1001], joints[:1001])
    peer.configure(start_y=joints[0], start_yd=(joints[1] - joints[0]) * 1000, goal_y=joints[1000])

    def roll_out():
        return peer.open_loop(step_function="euler-cython")[1]

    assert np.abs(planner.plan(rate=1000).positions[300:1001] - roll_out()[300:1001]).max() < 0.1
    yield race(
        "Plan ten skills to new goals (10,000 rows), against one rollout (1,000 rows)",
        lambda: planner.plan(goals=goals, rate=1000),
        "movement-primitives",
        roll_out,
        1,
    )


def demonstrations():
    if not sys.argv[1:]:
        yield "examples/pick_and_place", kineme.read(EXAMPLE / "demos")
    for seed in sys.argv[1:]:
        yield f"seed {seed}", [demo for demo, _ in record(5, int(seed))]


if __name__ == "__main__":
    ratio_table("Planning", speed())
    table(
        f"Successes in {LAYOUTS} unseen layouts",
        ["Demonstrations", "kineme", "One DMP", "Nearest demonstration", "kineme, stacking"],
        (success(*each) for each in demonstrations()),
    )
