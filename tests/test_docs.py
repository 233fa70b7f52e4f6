"""The manual's examples run, in order, in an empty folder; and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import bootfold

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(yaml|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, example in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(example, names)
        else:
            Path("example.yaml").write_text(example)
            assert len(bootfold.run("example.yaml", tracking="none").table), example


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_shows_what_its_experiment_prints(tmp_path):
    readme = (ROOT / "README.md").read_text()
    (tmp_path / "example.yaml").write_text(EXAMPLE.search(readme)[2])
    printed = " ".join(repr(bootfold.run(tmp_path / "example.yaml")).split())
    shown = re.search(r"```console\n(.*?)\n```", readme, re.DOTALL)[1].replace("...\n", "").splitlines()
    assert len(shown) > 3
    assert [line for line in shown if " ".join(line.split()) not in printed] == []
