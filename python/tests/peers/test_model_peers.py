"""A MindSpore model trains from a forebay pipeline."""

import mindspore as ms
import numpy as np
import pytest

import forebay as fb


def line():
    x = np.linspace(-1, 1, 32, dtype=np.float32)[:, None]
    return fb.NumpySlicesDataset({"x": x, "y": 3 * x + 1}, shuffle=True).batch(8)


def test_model_train():
    net = ms.nn.Dense(1, 1)
    model = ms.train.Model(net, ms.nn.MSELoss(), ms.nn.SGD(net.trainable_params(), 0.2), metrics={"mae"})
    model.train(15, line().device_que())
    np.testing.assert_allclose([net.weight.asnumpy().item(), net.bias.asnumpy().item()], [3, 1], atol=0.01)
    assert model.eval(line().device_que())["mae"] < 0.01


def test_each_epoch_of_the_transfer_is_the_next_of_the_dataset():
    fb.config.set_seed(0)
    expected, batches = line(), line().device_que().create_tuple_iterator(num_epochs=3)
    for _ in range(3):
        np.testing.assert_equal([[cell.asnumpy() for cell in row] for row in batches], list(expected))
    with pytest.raises(ValueError, match="never ends"):
        line().repeat().device_que()


def test_a_transfer_that_is_resumed_within_an_epoch_goes_on_with_the_next_batch():
    fb.config.set_seed(0)
    whole, resumed = line(), line()
    expected = [row for _ in range(3) for row in whole][3:11]
    resumed.set_init_step(3)
    batches = resumed.device_que().create_tuple_iterator(num_epochs=2, output_numpy=True)
    np.testing.assert_equal(list(batches) + list(batches), expected)
