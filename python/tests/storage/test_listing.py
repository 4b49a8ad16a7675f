"""Listings that take several requests."""

import pytest

import forebay as fb


@pytest.mark.parametrize("fault", [503, "drop", "cut"])
def test_a_listing_whose_second_page_fails_once_has_each_key_once(fault, folder, url, proxy):
    names = [f"{nth:04}.jpg" for nth in range(2500)]
    (folder / "class").mkdir()
    for name in names:
        (folder / "class" / name).touch()
    later_pages = []

    def fail_once(request):
        if "continuation-token" not in request.path:
            return None
        later_pages.append(request.path)
        return fault if len(later_pages) == 1 else None

    proxy.fault = fail_once
    data = fb.ImageFolderDataset(url, shuffle=False, decrypt=str.encode)
    assert [bytes(path).decode() for path, _ in data] == [url / "class" / name for name in names]
    assert later_pages[0] == later_pages[1] != later_pages[2]
