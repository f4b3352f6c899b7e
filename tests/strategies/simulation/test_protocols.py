import subprocess
import sys

import msgspec
import numpy as np
import pytest

from nextbatch_strategies.errors import InvalidInputError
from nextbatch_strategies.features import Features
from nextbatch_strategies.simulation import judges, protocols
from nextbatch_strategies.simulation.planning import Dataset, list_trials, make_plan
from nextbatch_strategies.simulation.presets import PRESETS
from nextbatch_strategies.simulation.protocols import build_protocol
from nextbatch_strategies.simulation.records import Pace, Protocol


def line(rows, labels=None):
    x = np.arange(rows, dtype=float)
    return Dataset.of(
        "line", "y", Features.standardise(x[:, None]), x if labels is None else labels
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_a_protocol_survives_json(preset):
    protocol = build_protocol(preset, ["egal:prune=true,alpha=1", "qbc:members=3"], judged_at=[20])
    assert msgspec.json.decode(msgspec.json.encode(protocol), type=Protocol) == protocol


def test_building_a_protocol_loads_no_model_library():
    code = (
        "import sys; from nextbatch_strategies.simulation.protocols import build_protocol;"
        "build_protocol('jose'); print({'sklearn', 'scipy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_judge_that_can_be_named_exists():
    assert set(protocols.JUDGES) == set(judges.JUDGES)


def test_text_and_pairs_name_the_same_contenders_and_random_joins_them():
    text = build_protocol(strategies="gsx, egal:omega=0,prune=true,qbc:members=3,gsx")
    pairs = [("gsx", {}), ("egal", {"prune": True, "omega": 0}), ("qbc", {"members": 3})]
    assert text == build_protocol(strategies=pairs)
    names = [contender.name for contender in text.contenders]
    assert names == ["random", "gsx", "egal:omega=0.0,prune=true", "qbc:members=3"]


def test_a_users_options_win_over_the_presets():
    protocol = build_protocol("jose", ["emcm", "emcm:model=linear,init=irdm"], init="gsx")
    usual, changed = protocol.contenders[1:]
    assert (usual.options["model"], usual.init, usual.pace) == ("gbt", "gsx", Pace.SINGLE)
    assert (changed.options["model"], changed.init) == ("linear", "irdm")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"strategies": ["rtal"]}, "Did you mean 'rt-al'"),
        ({"strategies": ["rt-al:leaves=random"]}, "no option 'leaves'"),
        ({"strategies": ["egal:alpha=nan"]}, "'alpha' must be"),
        ({"strategies": [3]}, "strategy must be a name"),
        ({"strategies": ["gsx"] * 41}, "at most 40"),
        ({"preset": "Jose"}, "Did you mean 'jose'"),
        ({"judge": "svm"}, "no judge 'svm'"),
        ({"repeats": 0}, "repeats must be"),
        ({"repeats": 10**400}, "repeats must be"),
        ({"repeats": True}, "repeats must be"),
        ({"budget": float("nan")}, "budget must be"),
        ({"batch_size": 2.5}, "batch_size must be"),
        ({"start": 0}, "start must be"),
        ({"start": 30, "budget": 30}, "above the start"),
        ({"test_share": 1}, "test_share must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(InvalidInputError, match=cause):
        build_protocol(**settings)


def test_jose_labels_15_then_5_then_20_at_a_time_out_of_half_the_rows():
    plan = make_plan(line(308), build_protocol("jose"))
    assert (plan.sizes, plan.pool_rows, plan.test_rows) == ((15, 20, 40, 60, 80, 100), 154, 154)


def test_oneill_labels_four_fifths_of_the_first_2000_rows_in_fifty_steps():
    plan = make_plan(line(2500), build_protocol("oneill"))
    assert (plan.sizes, plan.test_rows) == (tuple(range(32, 1601, 32)), 0)


@pytest.mark.parametrize(("rows", "start", "budget"), [(20, 3, 7), (100, 10, 35), (400, 10, 100)])
def test_the_defaults_fit_the_data(rows, start, budget):
    sizes = make_plan(line(rows), build_protocol()).sizes
    assert (sizes[0], sizes[-1]) == (start, budget)


def test_a_long_campaign_is_judged_at_sixty_points_that_include_its_ends():
    judged_at = make_plan(line(900), build_protocol(start=5, batch_size=1, budget=500)).judged_at
    assert (len(set(judged_at)), judged_at[0], judged_at[-1]) == (60, 5, 500)


@pytest.mark.parametrize(
    ("dataset", "settings", "code"),
    [
        (line(100), {"budget": 71}, "too_few_labels"),
        (line(12), {}, "too_few_labels"),
        (line(100, np.full(100, np.nan)), {}, "too_few_labels"),
        (line(100, np.r_[np.arange(30.0), np.full(70, np.nan)]), {"budget": 30}, "too_few_labels"),
        (line(100, np.full(100, 0.1)), {}, "constant_target"),
        (line(100), {"start": 0.9}, "invalid_protocol"),
        (line(100), {"judged_at": [11]}, "invalid_protocol"),
        (line(9000), {"budget": 5000, "batch_size": 1}, "invalid_protocol"),
    ],
)
def test_data_that_cannot_carry_the_protocol_is_refused(dataset, settings, code):
    with pytest.raises(InvalidInputError) as refusal:
        make_plan(dataset, build_protocol(**settings))
    assert refusal.value.code == code


def test_each_contender_has_one_trial_in_each_repeat():
    protocol = build_protocol(strategies=["gsx"], repeats=2)
    trials = list_trials(make_plan(line(50), protocol), protocol)
    expected = [("random", 0), ("gsx", 0), ("random", 1), ("gsx", 1)]
    assert [(trial.contender, trial.repeat) for trial in trials] == expected
