"""What programs for MindSpore use beside sources and steps. The peers' tests compare the whole API."""

import itertools
import pickle

import pytest

import forebay as fb
from helpers import column, numbers, run_script


def test_inner_modules_are_reached_by_import_and_by_attribute():
    script = """
        import forebay.engine.datasets as de
        from forebay.vision.utils import *
        from forebay.text import transforms

        assert de.ImageFolderDataset is fb.ImageFolderDataset and Inter is fb.vision.Inter
        assert transforms.Lookup is fb.text.Lookup
        assert fb.transforms.transforms.TypeCast is fb.transforms.TypeCast
        assert fb.samplers.Sampler is fb.engine.samplers.Sampler is fb.Sampler
        print("reached")
    """
    assert run_script(script) == "reached\n"


def test_an_absent_name_says_what_to_use_wherever_it_is_asked_for():
    with pytest.raises(
        ImportError, match=r"does not have MindSpore's vision\.read_video; use a video library"
    ):
        from forebay.vision.utils import read_video  # noqa: F401
    with pytest.raises(ModuleNotFoundError, match="does not have MindSpore's audio; use"):
        import forebay.audio.transforms  # noqa: F401
    with pytest.raises(AttributeError, match=r"does not have MindSpore's Dataset\.children; use explain"):
        numbers(3).batch(2).children  # noqa: B018
    assert not hasattr(fb, "SVHNDataset")
    assert "children" not in dir(numbers(3))
    assert "batch" in dir(numbers(3))


def test_a_misspelt_name_gets_pythons_own_error():
    with pytest.raises(ImportError, match="cannot import name 'Resise'"):
        from forebay.vision import Resise  # noqa: F401
    with pytest.raises(AttributeError, match="module 'forebay' has no attribute 'Resise'"):
        fb.Resise  # noqa: B018
    with pytest.raises(AttributeError, match="'Resize' object has no attribute 'sise'"):
        fb.vision.Resize(3).sise  # noqa: B018


def test_a_users_subclass_may_have_an_absent_name():
    sampler = fb.SequentialSampler()
    sampler.is_sharded = False
    assert pickle.loads(pickle.dumps(sampler)).is_sharded is False


@pytest.mark.parametrize("steps", [0, 2, 5, 13])
@pytest.mark.parametrize("is_stream", [False, True])
def test_an_init_step_goes_on_where_a_run_of_so_many_steps_stood(steps, is_stream):
    def build():
        data = numbers(10, shuffle=True)
        return (data.filter(lambda x: x != 4) if is_stream else data).batch(2)

    fb.config.set_seed(3)
    whole, resumed = build(), build()
    expected = [batch for _ in range(4) for batch in column(whole)]
    resumed.set_init_step(steps)
    assert column(resumed) + column(resumed) == expected[steps : (steps // 5 + 2) * 5]
    assert resumed.get_init_step() == steps


def test_an_init_step_computes_none_of_the_indexed_rows_before_it():
    seen = []
    data = numbers(10).map(lambda x: seen.append(int(x)) or x, num_parallel_workers=1).repeat().batch(2)
    data.set_init_step(10**9 + 1)
    assert seen == []
    assert column(itertools.islice(data, 2)) == [[2, 3], [4, 5]]


def test_dataset_size_is_none_until_a_stream_is_counted():
    data = numbers(10).filter(lambda x: x > 2).batch(2)
    assert (data.dataset_size, data.get_dataset_size(), data.dataset_size) == (None, 4, 4)
    assert numbers(10).batch(4).dataset_size == 3


def test_a_stopped_iterator_gives_no_more_rows():
    data = numbers(10)
    rows = data.create_dict_iterator()
    assert next(rows) == {"x": 0}
    rows.stop()
    assert list(rows) == []
    assert column(data) == list(range(10))
