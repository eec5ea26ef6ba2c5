import pytest

from kineme.robot import Robot
from tests.robot.arms import ARMS, limits_file


@pytest.fixture(scope="session", params=["panda", "ur5"])
def arm(request):
    return ARMS[request.param]


@pytest.fixture(scope="session")
def robot(arm, tmp_path_factory):
    return Robot.load(arm.urdf, limits_file(arm, tmp_path_factory.mktemp("limits")), units="rad,m")


@pytest.fixture(scope="session")
def panda():
    return Robot.load(ARMS["panda"].urdf, units="rad,m")
