import os

import numpy as np

from nextbatch_core.settings import Settings
from nextbatch_strategies.features import Features
from nextbatch_worker.cache import FeatureCache

FEATURES = Features.standardise(np.random.default_rng(0).normal(size=(1000, 10)))


def cache_in(folder, size=100_000):
    return FeatureCache(Settings("redis://unused", cache_dir=str(folder), cache_bytes=size))


def test_features_and_costs_come_back_as_they_went_in(tmp_path):
    cache_in(tmp_path).put("one", FEATURES, np.arange(1000.0))
    features, costs = cache_in(tmp_path).get("one")
    np.testing.assert_array_equal(features.standard, FEATURES.standard)
    assert costs.tolist() == list(range(1000))


def test_the_entry_that_was_used_longest_ago_makes_room(tmp_path):
    cache = cache_in(tmp_path)
    for name in ("old", "used"):
        cache.put(name, FEATURES, None)
    for entry in (tmp_path / "features").iterdir():
        os.utime(entry, (entry.stat().st_atime, entry.stat().st_mtime - 60))
    cache.get("used")
    cache.put("new", FEATURES, None)
    assert [cache.get(name) is not None for name in ("old", "used", "new")] == [False, True, True]


def test_a_damaged_entry_or_an_unusable_folder_is_only_a_miss(tmp_path):
    cache = cache_in(tmp_path)
    cache.put("one", FEATURES, None)
    [file] = tmp_path.rglob("standard.npy")
    file.write_bytes(file.read_bytes()[:500])
    assert cache.get("one") is None

    (blocked := tmp_path / "file").touch()
    cache_in(blocked).put("one", FEATURES, None)
    assert cache_in(blocked).get("one") is None
