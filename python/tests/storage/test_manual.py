import shlex

import forebay as fb
from helpers import blocks
from test_docs import PHOTO, write_tar


def test_the_examples_run(folder, url):
    write_tar(folder / "train/0.tar")
    (command,), (program,) = (blocks("docs/object-storage.md", language) for language in ("sh", "python"))
    assert fb._native.main(shlex.split(command.replace("s3://bucket", url), comments=True), []) == 0
    page = {"fb": fb}
    exec(program.replace("s3://bucket", url), page)
    assert [bytes(row["jpg"]) for row in page["data"].create_dict_iterator(1)] == [PHOTO]
