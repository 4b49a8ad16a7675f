"""The same programs in forebay and in MindSpore."""

import functools

import mindspore.dataset as ds
import numpy as np
import pytest

import forebay as fb
from helpers import SHAPES


def numbers(api, count=10, **options):
    options = options if "sampler" in options else {"shuffle": False, **options}
    return api.NumpySlicesDataset({"x": np.arange(count)}, **options)


def table(api):
    return api.NumpySlicesDataset(
        {"a": [1, 2, 3], "b": [0.5, 1.5, 2.5], "c": ["x", "yy", "z"]}, shuffle=False
    )


def ragged(api):
    return api.GeneratorDataset(lambda: ((np.arange(1 + x * 3 % 7), x) for x in range(9)), ["x", "id"])


def chained(api):
    sampler = api.SequentialSampler(1, 3)
    sampler.add_child(api.SubsetSampler([9, 7, 5, 3, 1]))
    return numbers(api, sampler=sampler)


def own_sampler(api):
    class Odd(api.Sampler):
        def __iter__(self):
            return iter(range(1, self.dataset_size, 2))

    return numbers(api, sampler=Odd())


def changed(data, method, sampler):
    getattr(data, method)(sampler)
    return data


def per_batch(rows, info):
    return ([row + 100 * info.get_batch_num() for row in rows],)


PROGRAMS = {
    "folder": lambda api: api.ImageFolderDataset(str(SHAPES), shuffle=False, num_shards=3, shard_id=2),
    "folder decoded": lambda api: api.ImageFolderDataset(
        str(SHAPES), 3, shuffle=False, decode=True, class_indexing={"square": 5}
    ),
    "slices of tuples": lambda api: api.NumpySlicesDataset(([1, 2], [[3.0], [4.0]]), shuffle=False),
    "slices of lists": lambda api: api.NumpySlicesDataset([[1, 2], [3, 4]], ["pair"], shuffle=False),
    "scalars": lambda api: api.GeneratorDataset(
        lambda: iter([(1, 1.5, "a", b"b", True, [1, 2])]), list("abcdef")
    ),
    "map of the first": lambda api: table(api).map(lambda a: a * 2),
    "map to more": lambda api: table(api).map(lambda b: (b, -b), "b", ["p", "q"]),
    "map to fewer": lambda api: table(api).map(lambda b, a: a + b, ["b", "a"], ["sum"]),
    "map in place": lambda api: table(api).map(lambda c, a: (c, a), ["c", "a"], ["p", "q"]),
    "type cast": lambda api: table(api).map(api.transforms.TypeCast(np.int16), "b"),
    "project and rename": lambda api: table(api).project(["c", "a"]).rename("a", "z").batch(2),
    "skip take repeat": lambda api: numbers(api).skip(3).take(4).repeat(2).batch(3, True),
    "filter": lambda api: table(api).filter(lambda a: a != 2, "a"),
    "flat_map": lambda api: numbers(api, 4).flat_map(lambda x: numbers(api, int(x) + 1)),
    "filter by a number": lambda api: numbers(api).filter(lambda x: x % 2),
    "apply": lambda api: numbers(api).apply(lambda data: data.batch(4)),
    "zip": lambda api: api.zip((numbers(api), table(api))),
    "concat": lambda api: numbers(api, 2) + numbers(api, 3) + api.PaddedDataset([{"x": np.array(7)}]),
    "sharded concat": lambda api: changed(
        numbers(api, 5) + numbers(api, 2), "use_sampler", api.DistributedSampler(2, 1, False)
    ),
    "batch of batches": lambda api: numbers(api, 12).batch(2).batch(3),
    "batch size function": lambda api: numbers(api).batch(lambda info: info.get_batch_num() + 1),
    "per_batch_map": lambda api: numbers(api).batch(4, per_batch_map=per_batch, input_columns=["x"]),
    "padded to longest": lambda api: ragged(api).padded_batch(4, pad_info={}),
    "padded to a shape": lambda api: ragged(api).padded_batch(4, pad_info={"x": ([5], -1)}),
    "buckets": lambda api: ragged(api).bucket_batch_by_length(["x"], [3, 6], [2, 3, 2]),
    "buckets to boundary": lambda api: ragged(api).bucket_batch_by_length(
        ["x"], [3, 8], [2, 3, 2], len, {"x": ([None], -1)}, True, True
    ),
    "split by rows": lambda api: numbers(api).split([6, 4], False)[1],
    "split rounding up": lambda api: numbers(api).split([0.25, 0.25, 0.5], False)[0],
    "split rounding down": lambda api: numbers(api).split([0.35, 0.35, 0.3], False)[1],
    "shard with samples": lambda api: numbers(api, num_shards=3, shard_id=1, num_samples=2),
    "sequential": lambda api: numbers(api, sampler=api.SequentialSampler(3, 4)),
    "subset": lambda api: numbers(api, sampler=api.SubsetSampler([3, 1, 1], 2)),
    "list": lambda api: numbers(api, sampler=[4, 2]),
    "offset": lambda api: numbers(api, sampler=api.DistributedSampler(3, 0, False, offset=1)),
    "child": chained,
    "own sampler": own_sampler,
    "use_sampler": lambda api: changed(numbers(api), "use_sampler", api.SubsetSampler([5, 0])),
    "add_sampler": lambda api: changed(
        numbers(api, sampler=[9, 7, 5]), "add_sampler", api.SequentialSampler(1, 2)
    ),
}


def rows(data):
    iterator = data.create_dict_iterator(num_epochs=1, output_numpy=True)
    return [
        {
            name: (cell.dtype.kind, cell.dtype.kind in "US" or cell.itemsize, cell.tolist())
            for name, cell in row.items()
        }
        for row in iterator
    ]


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_rows_and_the_answers_are_mindspores(name):
    ours, theirs = PROGRAMS[name](fb), PROGRAMS[name](ds)
    assert rows(ours) == rows(theirs) != []
    for question in ("get_col_names", "get_dataset_size", "output_shapes"):
        assert getattr(ours, question)() == getattr(theirs, question)(), question


MISTAKES = [
    "numbers(api).take(0)",
    "numbers(api).take(True)",
    "numbers(api).skip(-1)",
    "numbers(api).repeat(0)",
    "numbers(api).batch(0)",
    "numbers(api).batch('2')",
    "numbers(api).batch(2, input_columns=['x'])",
    "numbers(api).shuffle(1)",
    "numbers(api).project([])",
    "numbers(api).project('y')",
    "numbers(api).rename('x', ['a', 'b'])",
    "numbers(api).filter(3)",
    "numbers(api).map(3)",
    "numbers(api).map(abs, 'y')",
    "numbers(api).map(lambda x: 1 / 0)",
    "numbers(api).concat(3)",
    "numbers(api) + table(api)",
    "numbers(api).zip(numbers(api))",
    "numbers(api).apply(id)",
    "numbers(api).split([3, 3])",
    "numbers(api).split([0.5, 0.2])",
    "numbers(api, num_shards=2, shard_id=0).split([3, 2])",
    "numbers(api, num_shards=2)",
    "numbers(api, num_shards=2, shard_id=2)",
    "numbers(api, sampler=api.SubsetSampler([30]))",
    "numbers(api, sampler=api.SequentialSampler(30))",
    "numbers(api, sampler=api.SequentialSampler(), shuffle=True)",
    "ragged(api).batch(2)",
    "ragged(api).bucket_batch_by_length(['x'], [3, 2], [1, 1, 1])",
    "api.GeneratorDataset([1])",
    "api.ImageFolderDataset('/nowhere')",
    "api.ImageFolderDataset(str(SHAPES), num_shards=2)",
    "api.config.set_seed(-1)",
]


@pytest.mark.parametrize("program", MISTAKES)
def test_a_mistake_raises_mindspores_exception_type(program):
    def raised(api):
        with pytest.raises((TypeError, ValueError, RuntimeError)) as caught:
            rows(eval(program, globals(), {"api": api}))
        return caught.type

    assert raised(fb) is raised(ds)


def test_callbacks_are_called_with_mindspores_counts():
    def events(api):
        class Recorder(api.DSCallback):
            log = ()

        def record(name):
            def method(self, context):
                self.log += (
                    (name, context.cur_epoch_num, context.cur_step_num_in_epoch, context.cur_step_num),
                )

            return method

        for name in ("ds_begin", "ds_epoch_begin", "ds_epoch_end", "ds_step_begin", "ds_step_end"):
            setattr(Recorder, name, record(name))
        recorder = Recorder(step_size=2)
        iterator = (
            numbers(api, 5)
            .map(abs, callbacks=recorder)
            .create_tuple_iterator(num_epochs=2, output_numpy=True)
        )
        assert len([*iterator, *iterator]) == 10
        return sorted(recorder.log)

    assert events(fb) == events(ds)


@pytest.mark.parametrize("api", [fb, ds])
def test_datasets_that_are_shuffled_apart_stay_together_in_a_zip(api, request):
    # Under a seed, MindSpore's eager transforms repeat one draw, which other tests cannot use.
    request.addfinalizer(functools.partial(api.config.set_seed, api.config.get_seed()))
    api.config.set_seed(1)
    pairs = rows(api.zip((numbers(api, shuffle=True), numbers(api, shuffle=True).rename("x", "y"))))
    assert all(row["x"] == row["y"] for row in pairs) and pairs != sorted(pairs, key=lambda row: row["x"])
