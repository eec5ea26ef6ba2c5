import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import kineme
from kineme import KinemeError
from kineme.core import rotations
from tests.formats.writers import Bag

TIMES = np.arange(41) / 20


def about_z(bag, angle):
    w, x, y, z = rotations.exp(np.array([0, 0, angle]))
    return bag.new("geometry_msgs/Quaternion", x, y, z, w)


def add_transform(bag, topic, time, parent, child, offset, angle):
    vector = bag.new("geometry_msgs/Vector3", *offset)
    transform = bag.new("geometry_msgs/Transform", vector, about_z(bag, angle))
    stamped = bag.new("geometry_msgs/TransformStamped", bag.header(time, parent), child, transform)
    bag.add(topic, time, bag.new("tf2_msgs/TFMessage", [stamped]))


def read(bag, folder, **options):
    path = folder / "run.bag" if bag.kind == "ros1" else folder / "run"
    (demo,) = kineme.read(path if path.exists() else bag.write(path), **options)
    return demo, dict(zip(demo.channel_names, demo.values.T, strict=True))


def test_joint_order_and_unset_velocities_make_no_difference(tmp_path):
    tidy, untidy, random = Bag(), Bag(), np.random.default_rng(0)
    names = np.array(["waist", "elbow", "wrist"])
    for time in TIMES:
        position, order = np.sin(time + np.arange(3)), random.permutation(3)
        tidy.joints(time, names.tolist(), position, np.ones(3))
        untidy.joints(time, names[order].tolist(), position[order], [np.nan] * 3, [np.nan] * 3)
    paths = [tidy.write(tmp_path / "a.bag"), untidy.write(tmp_path / "b.bag")]
    for first, second in [kineme.read(paths), [kineme.read(path)[0] for path in paths]]:
        assert first.channels == second.channels
        np.testing.assert_array_equal(first.values, second.values)
        np.testing.assert_array_equal(first.times, second.times)


def test_streams_come_to_the_clock_of_the_joints(tmp_path):
    bag = Bag()
    for time in TIMES:
        bag.joints(time, ["elbow"], [time])
    for time, width in [(0.01, 0.08), (1.01, 0.02)]:
        bag.joints(time, ["finger"], [width])
    for number, time in enumerate(np.arange(-1, 8) / 3.3):
        turn = about_z(bag, time + 2 * np.pi * number)  # every other one is negated
        pose = bag.new("geometry_msgs/Pose", bag.new("geometry_msgs/Point", 2 * time, 0, 0), turn)
        bag.add("/ee", time, bag.new("geometry_msgs/PoseStamped", bag.header(time), pose))
    bag.add("/battery", 0, bag.new("std_msgs/Float64", 12.0))
    demo, values = read(bag, tmp_path)
    np.testing.assert_allclose(demo.times, TIMES, atol=1e-9)
    np.testing.assert_allclose(values["/ee/pose/position/x"], 2 * TIMES, atol=1e-6)
    np.testing.assert_allclose(values["/ee/pose/orientation/w"], np.cos(TIMES / 2), atol=1e-3)
    np.testing.assert_array_equal(
        values["/joint_states/position/finger"], np.where(TIMES > 1.01, 0.02, 0.08)
    )
    assert demo.origin == pytest.approx(1.7e9, abs=1e-3)
    assert "/battery" in " ".join(demo.notes)
    assert len(read(bag, tmp_path, channels="/ee")[0]) == 9


def test_stamps_that_run_backwards_give_way_to_the_bags_time(tmp_path):
    bag = Bag()
    for time in TIMES:
        bag.joints(time, ["elbow"], [time], stamp=time % 1)
    np.testing.assert_allclose(read(bag, tmp_path)[0].times, TIMES, atol=1e-9)


def test_a_tf_frame_is_given_in_the_root_of_its_tree(tmp_path):
    bag = Bag("mcap")
    add_transform(bag, "/tf_static", 0, "link", "tool", (0.5, 0, 0), 0)
    for time in TIMES:
        add_transform(bag, "/tf", time, "base", "link", (0, 0, 1), time)
    for options in [{}, {"channels": "/tf/tool"}, {"channels": "tool"}]:
        demo, values = read(bag, tmp_path, **options)
        assert [channel.axis for channel in demo.channels] == [
            "x",
            "y",
            "z",
            "qx",
            "qy",
            "qz",
            "qw",
        ]
        np.testing.assert_allclose(values["/tf/tool/translation/y"], 0.5 * np.sin(TIMES), atol=1e-9)
        np.testing.assert_allclose(values["/tf/tool/rotation/z"], np.sin(TIMES / 2), atol=1e-9)
    with pytest.raises(KinemeError, match="/tf/tool"):
        read(bag, tmp_path, channels="/tf/tol")


def test_a_custom_message_gives_its_numbers_and_not_its_image(tmp_path):
    bag = Bag()
    bag.types = get_typestore(Stores.ROS1_NOETIC)
    text = "float32[2] q\nbool grasp\nstring note\nsensor_msgs/CompressedImage view"
    bag.types.register(get_types_from_msg(text, "lab/msg/Arm"))
    for time in TIMES:
        view = bag.new("sensor_msgs/CompressedImage", bag.header(0), "png", np.zeros(9, np.uint8))
        bag.add("/arm", time, bag.new("lab/Arm", np.float32([time, 1]), bool(time > 1), "hi", view))
    demo, values = read(bag, tmp_path)
    assert demo.channel_names == ("/arm/q/0", "/arm/q/1", "/arm/grasp")
    np.testing.assert_array_equal(values["/arm/grasp"], TIMES > 1)


def test_a_trajectory_replaces_the_rest_of_the_one_before(tmp_path):
    bag, empty = Bag("sqlite3"), np.zeros(0)
    for sent, level in [(0, 10.0), (2, 20.0)]:
        points = [
            bag.new(
                "trajectory_msgs/JointTrajectoryPoint",
                np.array([level + s]),
                empty,
                empty,
                empty,
                bag.new("builtin_interfaces/Duration", s, 0),
            )
            for s in range(4)
        ]
        bag.add(
            "/plan",
            sent,
            bag.new("trajectory_msgs/JointTrajectory", bag.header(0), ["elbow"], points),
        )
    demo, values = read(bag, tmp_path)
    np.testing.assert_array_equal(demo.times, range(6))
    np.testing.assert_array_equal(values["/plan/positions/elbow"], [10, 11, 20, 21, 22, 23])
