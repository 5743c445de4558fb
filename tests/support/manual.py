"""Read the README and the docs."""

import re

from tests.support.samples import ROOT

README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, ROOT / "CONTRIBUTING.md", *DOCS]


def text_of(*names):
    return "".join((ROOT / "docs" / name).read_text() for name in names)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())
