import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    """`chromium` on the PATH, or the program that the variable CHROMIUM names."""
    program = shutil.which(os.environ.get("CHROMIUM") or "chromium")
    assert program, "install chromium, or set CHROMIUM to the browser's path"
    with sync_playwright() as playwright:
        # Chromium's sandbox refuses to start as root.
        launched = playwright.chromium.launch(
            executable_path=program,
            chromium_sandbox=os.geteuid() != 0,
            ignore_default_args=["--hide-scrollbars"],  # readers have them
        )
        yield launched
        launched.close()
