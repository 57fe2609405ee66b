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
JAVA = ROOT / "clients/java"
PROGRAMS = Path(__file__).parent / "programs"
AI_SDK = "## Vercel AI SDK"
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


def readme_code(folder, language, section=""):
    """The first such block, after that heading."""
    text = (folder / "README.md").read_text()
    return re.search(rf"```{language}\n(.*?)```", text[text.index(section) :], re.DOTALL)[1]


def readme_session(folder, section=""):
    """The last command of a console block, and what it prints."""
    return readme_code(folder, "console", section).split("$ ")[-1].split("\n", 1)


class Project:
    """Has three programs: `main` from this folder, and the client's `readme` and `agent`."""

    def play(self, part, **job):
        return json.loads(run(*self.command("main"), input=json.dumps({"part": part, **job})))


class TypeScriptProject(Project):
    client = TYPESCRIPT

    def __init__(self, folder, package):
        self._folder = folder
        self._install(package)
        shutil.copy(PROGRAMS / "main.ts", folder)
        shutil.copy(TYPESCRIPT / "examples/agent.js", folder)
        (folder / "readme.ts").write_text(readme_code(TYPESCRIPT, "ts"))
        self._compile()

    def _install(self, *packages):
        (self._folder / "package.json").write_text('{"type": "module"}')
        run("npm", "install", "--prefer-offline", *QUIET, *packages, cwd=self._folder)

    def _compile(self, *more):
        modules = TYPESCRIPT / "node_modules"
        options = ["--strict", "--module", "nodenext", "--target", "es2022", "--lib", "es2022"]
        options += ["--types", "node", "--typeRoots", modules / "@types"]
        run(modules / ".bin/tsc", *options, *more, "main.ts", "readme.ts", cwd=self._folder)

    def command(self, program):
        return "node", self._folder / f"{program}.js"


class AiSdkProject(TypeScriptProject):
    """The same three programs for the middleware, beside one release of the AI SDK."""

    def __init__(self, folder, package, release):
        self._folder, self.release = folder, release
        self._install(package, f"ai@{release}")
        shutil.copy(PROGRAMS / "ai.ts", folder / "main.ts")
        shutil.copy(TYPESCRIPT / "examples/ai-sdk.js", folder / "agent.js")
        given = 'declare const llm: Parameters<typeof wrapLanguageModel>[0]["model"];\n'
        (folder / "readme.ts").write_text(readme_code(TYPESCRIPT, "ts", AI_SDK) + given)
        self._compile("--skipLibCheck")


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
