"""Real git repositories, made without the user's settings."""

import os
import subprocess


def git(folder, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(
        ["git", "-C", folder, *identity, *args], check=True, capture_output=True, env=env
    )


def repository(folder, url="", remote="origin"):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    if url:
        git(folder, "remote", "add", remote, url)
    return folder
