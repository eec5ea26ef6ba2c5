"""Public recordings, against a direct read with each format's own library."""

import h5py
import numpy as np
import pandas as pd
import pytest
import zarr
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores

import kineme
from kineme import KinemeError
from tests.formats.writers import typestore


@pytest.fixture
def recordings(data):
    return data / "recordings"


def column(demo, name):
    return demo.values[:, demo.channel_names.index(name)]


def messages(path, topic):
    with AnyReader([path], default_typestore=typestore(Stores.ROS2_JAZZY)) as bag:
        return [bag.deserialize(raw, c.msgtype) for c, _, raw in bag.messages() if c.topic == topic]


@pytest.mark.parametrize(
    ("name", "episodes", "frames"),
    [
        ("lerobot3_piper", 55, 13331),
        ("lerobot3_still_arm", 6, 1782),
        ("lerobot2_bimanual", 25, 5541),
    ],
)
def test_lerobot(name, episodes, frames, recordings):
    demos = kineme.read(recordings / name)
    assert (len(demos), sum(map(len, demos))) == (episodes, frames)
    rows = pd.concat(map(pd.read_parquet, recordings.glob(f"{name}/data/*/*")))
    for demo, (_, own) in zip(demos, rows.groupby("episode_index"), strict=True):
        values = np.hstack([np.stack(own["observation.state"]), np.stack(own["action"])])
        np.testing.assert_array_equal(demo.values, values)
        np.testing.assert_allclose(demo.times, own.timestamp - own.timestamp.iloc[0], atol=1e-6)
    assert sum(c.role == "gripper" for c in demos[0].channels) == (4 if "bimanual" in name else 2)


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("csv_xarm/*", {}),
        ("csv_ur_rtde/*", {"sep": " "}),
        ("csv_plotjuggler/*", {}),
        ("../labelled/pick_place/demos/subject1*", {}),
    ],
)
def test_text_with_a_header(pattern, options, recordings):
    files = sorted(recordings.glob(pattern))
    for demo, file in zip(kineme.read(files), files, strict=True):
        rows = pd.read_csv(file, **options)
        change = (demo.values - rows[list(demo.channel_names)].to_numpy() + 180) % 360 - 180
        assert np.nanmax(np.abs(change)) < 1e-9
        np.testing.assert_allclose(demo.times, rows.iloc[:, 0] - rows.iloc[0, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "skip", "columns", "seconds"),
    [
        ("emg_vicon/analogs.csv", 5, slice(2, 40), 11599 / 2000),
        ("emg_vicon/markers.csv", 5, slice(2, 155), 579 / 100),
        ("emg_graded/S1_20P_C2_R1.csv", 0, slice(8), 3007 / 30),
    ],
)
def test_text_without_a_plain_header(name, skip, columns, seconds, recordings):
    (demo,) = kineme.read(recordings / name)
    rows = pd.read_csv(recordings / name, skiprows=skip, header=None).to_numpy()[:, columns]
    assert np.nanmax(np.abs(demo.values - rows)) < 1e-9
    assert demo.duration == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("name", "topic", "inner"),
    [
        ("ros1_baxter/2018-03-29-17-13-27.bag", "/multiModal_states", "/jointStates"),
        ("ros1_wx200/waist_diagnostics.bag", "/wx200/joint_states", ""),
        ("ros2_joint_states/panda_exciting_trajectory.db3", "/joint_states", ""),
        ("ros2_joint_states/ur10_exciting_trajectory.db3", "/joint_states", ""),
    ],
)
def test_joint_states(name, topic, inner, recordings):
    (demo,) = kineme.read(recordings / name)
    states = [
        getattr(message, inner[1:], message) for message in messages(recordings / name, topic)
    ]
    for place, joint in enumerate(states[0].name):
        expected = [state.position[place] for state in states]
        np.testing.assert_array_equal(column(demo, f"{topic}{inner}/position/{joint}"), expected)


def test_rostopic_text_equals_its_bag(recordings):
    text = kineme.read(recordings / "csv_rostopic")[0]
    (bag,) = kineme.read(recordings / "ros1_baxter/2018-03-29-17-13-27.bag")
    np.testing.assert_allclose(text.times, bag.times, atol=1e-5)
    joint = column(bag, "/multiModal_states/jointStates/position/left_e0")
    np.testing.assert_allclose(column(text, "field.jointStates.position.left_e0"), joint)


def test_poses_wrenches_commands_and_trajectories(recordings):
    path = recordings / "ros1_iiwa_wrench/forearm_r2.bag"
    (demo,) = kineme.read(path)
    heights = [message.transform.translation.z for message in messages(path, "/tool_link_ee_pose")]
    np.testing.assert_array_equal(
        column(demo, "/tool_link_ee_pose/transform/translation/z"), heights
    )
    force = messages(path, "/cartesian_wrench_tool")[0].wrench.force.z
    assert column(demo, "/cartesian_wrench_tool/wrench/force/z")[0] == pytest.approx(
        force, abs=0.02
    )

    path = recordings / "ros1_wx200/duck_dunk.bag"
    commands = [message.cmd for message in messages(path, "/wx250/commands/joint_group")]
    np.testing.assert_array_equal(kineme.read(path)[0].values[:, :5], commands)

    path = recordings / "ros2_joint_trajectory"
    (plan,) = messages(path / "validation_trajectory.db3", "/joint_space_trajectory")
    elbow = column(kineme.read(path)[0], "/joint_space_trajectory/positions/elbow_joint")
    np.testing.assert_array_equal(elbow, [point.positions[2] for point in plan.points])


def test_arrays(recordings):
    demos = kineme.read(recordings / "hdf5_isaaclab")
    assert (len(demos), sum(map(len, demos))) == (58, 2660)
    with h5py.File(recordings / "hdf5_isaaclab/dataset.hdf5") as file:
        np.testing.assert_array_equal(demos[18].values[:, :3], file["data/demo_10/obs/eef_pos"])

    demos, root = (
        kineme.read(recordings / "zarr_pusht.zarr"),
        zarr.open(recordings / "zarr_pusht.zarr", mode="r"),
    )
    np.testing.assert_array_equal(
        np.cumsum([len(demo) for demo in demos]), root["meta/episode_ends"]
    )
    np.testing.assert_array_equal(
        np.concatenate([d.values[:, :5] for d in demos]), root["data/state"]
    )

    demos, poses = (
        kineme.read(recordings / "npy_panda"),
        np.load(recordings / "npy_panda/pouring.npy"),
    )
    np.testing.assert_array_equal(np.abs([demo.values for demo in demos[27:]]), np.abs(poses))
    assert [channel.axis for channel in demos[0].channels] == [
        "x",
        "y",
        "z",
        "qw",
        "qx",
        "qy",
        "qz",
    ]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("lerobot2_lfs_pointers", "git lfs pull"),
        ("ros2_mcap_no_robot", "no topic of robot motion.*/rosout"),
        ("ros2_joint_states", "ur10.* differ from those of .*panda"),
        ("emg_vicon", "markers.csv differ from those of .*analogs.csv"),
    ],
)
def test_refusals_name_the_real_cause(name, cause, recordings):
    with pytest.raises(KinemeError, match=cause):
        kineme.read(recordings / name)
