"""The manual and the demos are true.

A page's `sh` and `python` blocks are run in order, in a folder with sample files. A `console` block needs what a test
lacks, such as a camera or a download, so its mottrack commands are only parsed.
"""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scenes import write_video

from mottrack.cli.flags import parse_flags
from mottrack.simulate.clip import SIZE, street_clip

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """video.mp4, with detections.csv, truth.csv and YOLO's labels/."""
    folder, clip = tmp_path_factory.mktemp("samples"), street_clip(seconds=1.2)
    write_video(folder / "video.mp4", [picture.to_bgr() for picture in clip.pictures()])
    for name in ("detections", "truth"):
        header, *rows = (ROOT / f"videos/street-{name}.csv").read_text().splitlines(keepends=True)
        (folder / f"{name}.csv").write_text(
            header + "".join(r for r in rows if int(r.split(",")[0]) <= len(clip.truth))
        )
    (folder / "labels").mkdir()
    for frame, rows in enumerate(clip.detections, 1):
        boxes = np.hstack([(rows[:, :2] + rows[:, 2:4]) / 2, rows[:, 2:4] - rows[:, :2]]) / (SIZE * 2)
        np.savetxt(folder / f"labels/video_{frame}.txt", np.column_stack([2 * rows[:, 5], boxes, rows[:, 4]]), "%g")
    return folder


@each_page
def test_a_pages_examples_run(page, samples, cli, tmp_path):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language in ("sh", "console") else ():
            if language == "console":
                for name, flags in re.findall(r"mottrack (\w+) ([^&]*)", line):
                    assert parse_flags(name, shlex.split(flags)).command()
            elif line.startswith("mottrack "):
                cli(*shlex.split(line)[1:])
            else:
                subprocess.run(
                    line.replace("mottrack ", f"{shlex.quote(sys.executable)} -m mottrack "), shell=True, check=True
                )


@each_page
def test_a_pages_links_and_flags_exist(page):
    text = page.read_text("utf-8")
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    known = {
        *re.findall(r"--[a-z][\w-]+", (ROOT / "docs/settings.md").read_text("utf-8")),
        "--help",
        "--list",
        "--class",
    }
    quoted = {flag.replace("--no-", "--") for flag in re.findall(r"`(--[a-z][\w-]+)", text)}
    assert quoted - known == set()


@pytest.mark.parametrize(("writer", "name"), [("page", "settings.md"), ("method_page", "method.md")])
def test_the_generated_pages_are_current(writer, name):
    assert runpy.run_path(ROOT / "tools/settings_page.py")[writer]() == (ROOT / "docs" / name).read_text("utf-8")


def test_the_typed_keywords_are_current():
    assert runpy.run_path(ROOT / "tools/keywords.py")["module"]() == (ROOT / "mottrack/keywords.py").read_text("utf-8")


def test_ci_runs_the_readmes_test_command():
    (command,) = (code.strip() for _, code in blocks(ROOT / "README.md") if "pytest" in code)
    assert command in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize("script", sorted(ROOT.glob("demos/*.py")), ids=lambda script: script.name)
def test_a_demo_script_runs(script, cli, capsys):
    assert not re.search(r"from mottrack\.|import mottrack\.", script.read_text("utf-8")), "it uses an inner name"
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def test_the_demo_command_draws_every_scene(cli):
    summary = cli("demo").err
    assert "IDSW 0" in summary.split("radar:")[0]
    assert len(list(Path("mottrack-demo").glob("*.mp4"))) >= 5
