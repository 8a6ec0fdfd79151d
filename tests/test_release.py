"""What a user installs works away from the checkout."""

import shutil
import subprocess
import sys

import pytest

from tests.support import EMACSEN, ROOT, emacs, lisp


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The project as it stands, committed or not, in a repository of its own."""
    folder = tmp_path_factory.mktemp("release") / "orgagent"
    shutil.copytree(
        ROOT,
        folder,
        symlinks=True,
        ignore=shutil.ignore_patterns(".git", ".venv", ".tools", ".*_cache"),
    )
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for arguments in (("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "All")):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_does_the_main_job(repository, tmp_path, source):
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    wanted = f"git+file://{repository}"
    if source == "wheel":
        run(
            sys.executable, "-m", "build", "--outdir", tmp_path / "dist", repository
        )  # by way of the source archive
        (wanted,) = tmp_path.glob("dist/*.whl")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", wanted)
    shown = run(
        python, shutil.copytree(ROOT / "examples", tmp_path / "examples") / "demo.py", timeout=120
    )
    assert "Summary: 7 done, 1 cancelled" in shown and "2 to review" in shown
    program = python.with_name("orgagent")
    assert "rules" in run(program, "eval") and "mcp" in run(program, "--help")


def test_the_readmes_form_installs_the_emacs_package(repository, tmp_path, monkeypatch):
    if int(emacs("--eval", "(princ emacs-major-version)").stdout) < 30:
        pytest.skip(f"{EMACSEN[-1]} has no `:vc` in use-package")
    form = (ROOT / "README.md").read_text().partition("```elisp\n")[2].partition("```")[0]
    monkeypatch.setenv("HOME", str(tmp_path))
    set_up = f"""(setq load-path (delete {lisp(ROOT / "elisp")} load-path) package-archives nil
        package-directory-list (cons package-user-dir package-directory-list)
        package-user-dir {lisp(tmp_path / "elpa")}
        orgagent-program {lisp(sys.executable.rpartition("/")[0] + "/orgagent")})"""
    asking = """(princ (list (symbol-file 'orgagent-mode)
        (plist-get (orgagent-await "status" nil) :files)))"""
    steps = (
        "--eval",
        set_up,
        "--eval",
        form.replace("/path/to/orgagent", str(repository)),
        "--eval",
        asking,
    )
    done = emacs("-l", ROOT / "tests/emacs/packages.el", *steps, timeout=300)
    assert done.stdout.endswith(f"({tmp_path}/elpa/orgagent/elisp/orgagent.elc 0)")
    assert "Error" not in done.stderr
