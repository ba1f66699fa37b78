"""Help, man pages and completions, which all come from the command table."""

import re
import subprocess

import pytest
from harness import ROOT, fake_driver


def commands(gpulap):
    return re.findall(r"^  (\w+) ", gpulap("--help").stdout, re.MULTILINE)


def test_each_command_has_help_and_a_man_page_with_the_same_options(gpulap):
    assert {"trace", "report", "doctor"} <= set(commands(gpulap))
    for name in commands(gpulap):
        text = gpulap(name, "--help", env={"COLUMNS": 200}).stdout
        page = (gpulap.build / "share" / "man" / "man1" / f"gpulap-{name}.1").read_text()
        options = re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
        assert options and all(option.replace("-", "\\-") in page for option in options)


@pytest.mark.parametrize(
    "line, expected",
    [("tra", "trace"), ("trace --cap", "--capture-range"), ("report --format j", "json")],
)
def test_bash_completes(plain, line, expected):
    script = f"""source "$0"; COMP_WORDS=(gpulap {line}); COMP_CWORD={len(line.split())}
        _gpulap gpulap "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}" """
    completions = plain.build / "share" / "bash-completion" / "completions" / "gpulap"
    assert subprocess.check_output(["bash", "-c", script, completions], text=True).split() == [
        expected
    ]


def test_an_install_runs_from_its_own_folder(plain):
    prefix = plain.folder / "some prefix"
    subprocess.run(["cmake", "--install", plain.build, "--prefix", prefix], check=True)
    (plain.folder / "link").symlink_to(prefix / "bin" / "gpulap")
    fake = plain.build / "fake"
    plain.path = plain.folder / "link"
    env = fake_driver(plain.build)
    tables = plain.tables("trace", fake / "fake_program", "launch=3", env=env)
    assert tables["cuda_gpu_kern_sum"][0]["Instances"] == 3


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        prose = "".join(page.read_text().split("```")[::2])
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_reference_is_current(plain):
    assert plain("manual").stdout == (ROOT / "docs" / "commands.md").read_text(), "make reference"
