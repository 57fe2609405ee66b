"""Projects outside the clients' folders that use them as the READMEs say."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.backends import require

ROOT = Path(__file__).parents[2]
TYPESCRIPT = ROOT / "clients/typescript"
GO = ROOT / "clients/go"
PROGRAMS = Path(__file__).parent / "programs"
QUIET = ("--no-audit", "--no-fund")


def run(*command, cwd=ROOT, input=None, **env):
    done = subprocess.run(
        command, cwd=cwd, input=input, env=os.environ | env, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_node_modules():
    require("node", "npm")
    if subprocess.run(["npm", "ls"], cwd=TYPESCRIPT, capture_output=True).returncode:
        run("npm", "ci", *QUIET, cwd=TYPESCRIPT)


def readme_code(folder, language):
    [code] = re.findall(rf"```{language}\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)
    return code


class Project:
    """Has three programs: `main` from this folder, and the client's `readme` and `agent`."""

    def play(self, part, **job):
        return json.loads(run(*self.command("main"), input=json.dumps({"part": part, **job})))


class TypeScriptProject(Project):
    client = TYPESCRIPT

    def __init__(self, folder):
        install_node_modules()
        self._folder = folder
        run("npm", "pack", "--pack-destination", folder, cwd=TYPESCRIPT)
        (folder / "package.json").write_text('{"type": "module"}')
        run("npm", "install", "--prefer-offline", *QUIET, *folder.glob("*.tgz"), cwd=folder)
        shutil.copy(PROGRAMS / "main.ts", folder)
        shutil.copy(TYPESCRIPT / "examples/agent.js", folder)
        (folder / "readme.ts").write_text(readme_code(TYPESCRIPT, "ts"))
        modules = TYPESCRIPT / "node_modules"
        options = ["--strict", "--module", "nodenext", "--target", "es2022", "--lib", "es2022"]
        options += ["--types", "node", "--typeRoots", modules / "@types"]
        run(modules / ".bin/tsc", *options, "main.ts", "readme.ts", cwd=folder)

    def command(self, program):
        return "node", self._folder / f"{program}.js"


class GoProject(Project):
    client = GO

    def __init__(self, folder):
        require("go")
        self._folder = folder
        for program, code in {
            "main": (PROGRAMS / "main.go").read_text(),
            "agent": (GO / "examples/agent/main.go").read_text(),
            "readme": readme_code(GO, "go"),
        }.items():
            (folder / program).mkdir()
            (folder / program / "main.go").write_text(code)
        run("go", "mod", "init", "outside", cwd=folder)
        install = readme_code(GO, "sh").replace("/path/to/memsvc", '"$CHECKOUT"')
        run("sh", "-ec", install, cwd=folder, CHECKOUT=str(ROOT))
        run("go", "build", "-o", "bin/", "./...", cwd=folder)

    def command(self, program):
        return (self._folder / "bin" / program,)
