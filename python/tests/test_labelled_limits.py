"""Labels past a limit are refused at once, in a process that has 1 GB to spare."""

import gzip
import json
import re
import struct

import pytest

import forebay as fb
from helpers import run_script
from test_labelled_boxes import BOXES, coco_content, coco_rows, write_coco, write_voc
from test_labelled_lists import TRAINING, named_rows, write_album, write_celeba, write_manifest
from test_labelled_small_images import write_cifar, write_mnist

HUGE = 1_500_000_000
IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"
VOC, MNIST = "VOCDataset('.', 'Detection')", "MnistDataset('.')"
COCO, ALBUM = "CocoDataset('.', 'a.json')", "AlbumDataset('records')"


def bomb(count):
    """2 MB that unpack to 2 GB."""
    return gzip.compress(struct.pack(">4I", 0x803, count, 1024, 1024)) + gzip.compress(bytes(1 << 23)) * 250


# How to write and to open a data set; one of its files, with its content or its length; and the cause.
CASES = {
    "huge xml": (write_voc, VOC, "Annotations/a.xml", HUGE, "max_line_bytes"),
    "deep xml": (write_voc, VOC, "Annotations/a.xml", b"<annotation>" + b"<a>" * 10**6, "max_nesting"),
    "xml entities": (
        write_voc,
        VOC,
        "Annotations/a.xml",
        b'<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><annotation>&b;</annotation>',
        "unknown entity",
    ),
    "long name": (write_voc, VOC, "ImageSets/Main/train.txt", HUGE, "max_line_bytes"),
    "long line": (write_manifest, "ManifestDataset('a.manifest')", "a.manifest", HUGE, "max_line_bytes"),
    "claimed faces": (
        write_celeba,
        "CelebADataset('.')",
        "list_attr_celeba.txt",
        b"1000000000000000\nBald\n1.jpg 1\n",
        "but the file lists 1",
    ),
    "huge record": (write_album, ALBUM, "records/2.json", HUGE, "max_line_bytes"),
    "deep record": (write_album, ALBUM, "records/2.json", b'{"a":' * 10**6, "recursion limit"),
    "deep coco": (write_coco, COCO, "a.json", b'{"info":' + b"[" * 10**6, "max_nesting"),
    "huge coco": (write_coco, COCO, "a.json", HUGE, "expected the end of the file"),
    "gzip bomb": (write_mnist, MNIST, IMAGES, bomb(2000), "max_decompression_ratio"),
    "gzip bomb as labels": (write_mnist, MNIST, LABELS, bomb(1), "not with IDX's 2049"),
    "claimed images": (write_mnist, MNIST, IMAGES, struct.pack(">4I", 0x803, 2 * 10**6, 28, 28), "23 labels"),
    "claimed labels": (write_mnist, MNIST, LABELS, struct.pack(">2I", 0x801, 2**32 - 1), "max_record_bytes"),
    "huge idx": (write_mnist, MNIST, IMAGES, 3 * HUGE, "max_record_bytes"),
    "huge cifar": (write_cifar, "Cifar10Dataset('.')", "test_batch.bin", HUGE, "cut short"),
    "gzip bomb as cifar": (write_cifar, "Cifar10Dataset('.')", "test_batch.bin", bomb(1), "cut short"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """For each case, the error and the processor's seconds."""
    root = tmp_path_factory.mktemp("limits")
    for name, (write, _, file, content, _) in CASES.items():
        write(root / name)
        if isinstance(content, bytes):
            (root / name / file).write_bytes(content)
        else:
            with open(root / name / file, "r+b") as sparse:
                sparse.truncate(content)
    script = """
        import json, resource
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
        outcomes = {}
        for name, call in json.loads(sys.argv[2]).items():
            os.chdir(os.path.join(sys.argv[1], name))
            start = time.process_time()
            try:
                outcome = eval(call, vars(fb))
            except RuntimeError as error:
                outcome = error
            outcomes[name] = str(outcome), time.process_time() - start
        print(json.dumps(outcomes))
    """
    return json.loads(run_script(script, root, json.dumps({name: case[1] for name, case in CASES.items()})))


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_at_once(outcomes, name):
    (*_, file, _, cause), (message, seconds) = CASES[name], outcomes[name]
    assert re.search(f"{re.escape(file)}.*{cause}", message), message
    assert seconds < 5


def test_the_limit_on_lines_is_not_one_on_files(tmp_path):
    file = write_manifest(tmp_path)
    longest = max(map(len, file.read_bytes().splitlines()))
    fb.config.set_max_line_bytes(longest)
    assert named_rows(fb.ManifestDataset(file, shuffle=False)) == TRAINING
    fb.config.set_max_line_bytes(longest - 1)
    with pytest.raises(RuntimeError, match=r"a\.manifest: .*max_line_bytes"):
        fb.ManifestDataset(file)


def test_only_each_part_of_what_coco_does_not_need_is_limited(tmp_path):
    fb.config.set_max_line_bytes(300_000)
    index = {str(nth): "x" * 1000 for nth in range(1000)}
    assert coco_rows(tmp_path, {"index": index, **coco_content()}) == BOXES
    with pytest.raises(RuntimeError, match=r"a\.json: .*max_line_bytes"):
        coco_rows(tmp_path, {"info": {"index": index}, **coco_content()})


def test_brackets_in_a_long_string_are_no_nesting(tmp_path):
    assert coco_rows(tmp_path, {"notes": '"[{\\' * 100_000, **coco_content()}) == BOXES


def test_padding_past_the_limit_is_a_bad_sample(tmp_path):
    content = coco_content()
    content["annotations"][1]["segmentation"] = [[1] * 30_000] + [[]] * 30_000
    data = fb.CocoDataset(*write_coco(tmp_path, content), "Stuff")
    with pytest.raises(RuntimeError, match=r"a\.jpg.*max_record_bytes"):
        list(data)


def test_a_long_random_row_goes_on_where_a_short_one_ends():
    def row(length):
        schema = fb.Schema()
        schema.add_column("x", "float64", [length])
        return next(iter(fb.RandomDataset(1, schema)))[0].tolist()

    long = row(10_000)
    assert (long[:5000], len(set(long))) == (row(5000), 10_000)


def test_a_random_row_past_the_limit_is_refused():
    schema = fb.Schema()
    schema.add_column("x", "float32", [2**20, -1, 2**20])
    with pytest.raises(ValueError, match=r"'x'.*max_record_bytes"):
        fb.RandomDataset(1, schema)
