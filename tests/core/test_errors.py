import pickle

import pytest

from kineme.core.errors import MissingExtraError, UnknownNameError, require


def test_an_unknown_name_gets_a_guess_and_the_choices():
    error = UnknownNameError("skill", "grsap", ["reach", "grasp"])
    assert "Did you mean 'grasp'? Choose from: reach, grasp." in str(error)


def test_a_long_list_of_choices_is_cut_short():
    assert str(UnknownNameError("demo", "x", map(str, range(1000)))).endswith("39 and 960 more.")


def test_errors_survive_the_trip_from_a_worker():
    error = UnknownNameError("skill", "a", ["b"])
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_a_missing_extra_is_named_with_its_command():
    with pytest.raises(MissingExtraError, match=r"no_such_module.*pip install .*\[sim\]"):
        require("no_such_module", "sim")
