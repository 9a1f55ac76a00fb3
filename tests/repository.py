"""Git, in the working directory."""

from tests.examples import run


def git(arguments):
    result = run(f"git -c user.name=A -c user.email=a@example.com -c commit.gpgsign=false {arguments}")
    assert result.returncode == 0, result.stdout
    return result.stdout


def commit():
    git("add -A")
    git("commit -qm Models")
