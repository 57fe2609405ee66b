"""Fake secrets in the texts that people paste, made from a seed so that none is committed.

Every second kind and every second surrounding is held out: tune nothing to those.
"""

import base64
import json
import random
import re
import string
import textwrap
from dataclasses import dataclass

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "c": string.ascii_uppercase + string.digits,
    "d": string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_letters,
    "m": string.ascii_lowercase + string.digits,
    "p": "!#%&*+?@^",
    "t": string.ascii_uppercase + "234567",
    "u": string.ascii_letters + string.digits + "-_",
}
WORDS = ("maple", "tiger", "orbit", "velvet", "harbor", "pickle", "winter", "cobalt", "lantern")
UUID = "{h8}-{h4}-4{h3}-a{h3}-{h12}"

# A variable's name, and the shape of its value: `{a36}` is 36 characters of alphabet `a`.
PREFIXED = [
    ("OPENAI_API_KEY", "sk-proj-{u74}T3BlbkFJ{u74}"),
    ("OPENAI_ADMIN_KEY", "sk-svcacct-{u74}T3BlbkFJ{u74}"),
    ("ANTHROPIC_API_KEY", "sk-ant-api03-{u93}AA"),
    ("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-{u93}AA"),
    ("GOOGLE_API_KEY", "AIzaSy{u33}"),
    ("GOOGLE_CLIENT_SECRET", "GOCSPX-{u28}"),
    ("AWS_ACCESS_KEY_ID", "AKIA{t16}"),
    ("AWS_ACCESS_KEY_ID", "ASIA{t16}"),
    ("GITHUB_TOKEN", "ghp_{a36}"),
    ("GH_TOKEN", "gho_{a36}"),
    ("GITHUB_PAT", "github_pat_11{c7}0{a12}_{a59}"),
    ("GITLAB_RUNNER_TOKEN", "glrt-{u20}"),
    ("GITLAB_TOKEN", "glpat-{u20}"),
    ("SLACK_USER_TOKEN", "xoxp-{d12}-{d12}-{d13}-{h32}"),
    ("SLACK_BOT_TOKEN", "xoxb-{d12}-{d13}-{a24}"),
    ("SLACK_WEBHOOK", "https://hooks.slack.com/services/T{c10}/B{c10}/{a24}"),
    ("STRIPE_SECRET_KEY", "sk_live_51{a97}"),
    ("STRIPE_WEBHOOK_SECRET", "whsec_{a32}"),
    ("HF_TOKEN", "hf_{l34}"),
    ("GROQ_API_KEY", "gsk_{a20}WGdyb3FY{a24}"),
    ("NPM_TOKEN", "npm_{a36}"),
    ("DOCKER_TOKEN", "dckr_pat_{u27}"),
    ("PYPI_TOKEN", "pypi-AgEIcHlwaS5vcmc{u150}"),
    ("OPENROUTER_API_KEY", "sk-or-v1-{h64}"),
    ("MEMSVC_API_KEY", "msk_{u43}"),
    ("SENDGRID_API_KEY", "SG.{u22}.{u43}"),
    ("SESSION_JWT", "{jwt}"),
    ("DIGITALOCEAN_TOKEN", "dop_v1_{h64}"),
    ("XAI_API_KEY", "xai-{a80}"),
    ("PERPLEXITY_API_KEY", "pplx-{a48}"),
    ("SHOPIFY_TOKEN", "shpat_{h32}"),
    ("LINEAR_API_KEY", "lin_api_{a40}"),
    ("REPLICATE_API_TOKEN", "r8_{a37}"),
    ("NOTION_TOKEN", "ntn_{d11}{a35}"),
    ("DATABRICKS_TOKEN", "dapi{h32}"),
    ("VAULT_TOKEN", "hvs.CAESI{u90}"),
    ("SUPABASE_ACCESS_TOKEN", "sbp_{h40}"),
    ("LANGSMITH_API_KEY", "lsv2_pt_{h32}_{h10}"),
    ("GOOGLE_ACCESS_TOKEN", "ya29.a0{u160}"),
    ("TELEGRAM_BOT_TOKEN", "{d10}:AA{u33}"),
]
UNPREFIXED = [
    ("AWS_SECRET_ACCESS_KEY", "{b40}"),
    ("AZURE_STORAGE_KEY", "{b86}=="),
    ("DATADOG_API_KEY", "{h32}"),
    ("TWILIO_AUTH_TOKEN", "{h32}"),
    ("MISTRAL_API_KEY", "{a32}"),
    ("HEROKU_API_KEY", UUID),
    ("JWT_SECRET", "{h64}"),
    ("NEXTAUTH_SECRET", "{b43}="),
    ("CLOUDFLARE_API_TOKEN", "{u40}"),
    ("AZURE_CLIENT_SECRET", "{a3}8Q~{u34}"),
    ("DJANGO_SECRET_KEY", "{m9}{p1}{m14}{p2}{m24}"),
    ("INTERNAL_SERVICE_TOKEN", "{a24}"),
]
PASSWORDS = [
    ("DB_PASSWORD", "{a16}"),
    ("SMTP_PASSWORD", "{a20}"),
    ("ADMIN_PASSWORD", "{Word}{d4}!"),
    ("REDIS_PASSWORD", "{Word}{Word}{d2}"),
    ("ROOT_PASSWORD", "{a5}{p1}{a4}{p1}{a3}"),
    ("WIFI_PASSWORD", "{word}-{word}-{word}-{d2}"),
    ("MYSQL_PASSWORD", "{word}{d3}"),
    ("KEYSTORE_PASSWORD", "{Word}{p1}{d2}{word}"),
]
PRIVATE_KEYS = ["RSA", "EC", "OPENSSH", "ENCRYPTED", "", "DSA"]

# `{NAME}`, `{name}`, `{camelName}`, `{kebab}` and `{words}` are spellings of the variable's name.
NAMED = [
    "{NAME}={value}",
    'export {NAME}="{value}"',
    "# .env\nPORT=3000\n{NAME}='{value}'\nDEBUG=false",
    "docker run -e {NAME}={value} -p 80:80 shop:latest",
    "service:\n  replicas: 2\n  {name}: {value}\n  region: eu-west-1",
    '[default]\r\n{name} = "{value}"\r\ntimeout = 30\r\n',
    '{{"region": "eu", "{camelName}": "{value}", "retries": 3}}',
    "const config = {{ {camelName}: '{value}', debug: true }};",
    'client = Client({name}="{value}")',
    'os.environ["{NAME}"] = "{value}"',
    "My {words} is {value}, can you put it in the config?",
    "Here's the {words} for staging: {value}",
    "deploy --{kebab} {value} --verbose",
    "I set the {words} to `{value}` and it still fails.",
    "env:\n  - name: {NAME}\n    value: {value}",
    "- **{words}**: {value}\n- **owner**: platform team",
    '{{"log": "loaded {{\\"{name}\\": \\"{value}\\"}}"}}',
    '$env:{NAME} = "{value}"',
]
UNNAMED = [
    "{value}",
    "Try again with {value}.",
    "why does `{value}` give me a 401?",
    "```\n{value}\n```",
    "新しいのは{value}です。",
    "| staging | {value} | expires in May |",
    "The old one leaked ({value}), so rotate it",
    "2026-03-02T10:14:07Z ERROR rejected credential={value}; retrying",
]
HEADERS = [
    'curl -H "Authorization: Bearer {value}" https://api.example.com/v1/items',
    "GET /v2/me HTTP/1.1\nHost: example.com\nauthorization: bearer {value}\nAccept: */*",
    "curl -H 'X-Api-Key: {value}' https://example.com/",
    "fetch(url, {{headers: {{Authorization: 'Token {value}'}}}})",
    "https://example.com/v1/export?format=csv&access_token={value}&page=2",
    "https://maps.example.com/api?key={value}",
]
LOGINS = [
    "DATABASE_URL=postgres://app:{value}@db.internal:5432/shop",
    "It connects to mongodb+srv://admin:{value}@cluster0.example.net/test?retryWrites=true",
    "Use redis://:{value}@cache:6379/0 for the queue.",
    "git clone https://deploy:{value}@git.example.com/shop.git",
    "Server=db;Database=shop;User Id=sa;Password={value};Encrypt=true",
    "jdbc:mysql://db:3306/shop?user=app&password={value}",
    "my password is {value}",
    "The password for the staging database is {value}.",
    "curl -u admin:{value} https://example.com/health",
    "CREATE USER app WITH PASSWORD '{value}';",
    "Authorization: Basic {basic}",
    'headers = {{"Proxy-Authorization": "Basic {basic}"}}',
]
BLOCKS = [
    "Here is the deploy key:\n{value}\nWhy is it refused?",
    "```\n{value}\n```",
    '{{"type": "service_account", "private_key": "{escaped}", "client_id": "1"}}',
    "tls:\n  key: |\n{indented}\n  port: 443",
    "{cut}",
    'KEY="{flat}"',
]


@dataclass(frozen=True)
class Fake:
    kind: str
    text: str
    value: str  # as the text has it

    def gone_from(self, text: str) -> bool:
        """Whether the value is gone whole: no 4 characters of it remain, but for the text's own."""
        around = self.text.replace(self.value, "\0")
        parts = (self.value[at : at + 4] for at in range(len(self.value) - 3))
        rest = re.sub(r"\[redacted: [^]]*]", "\0", text)
        return not any(part in rest and part not in around for part in parts)


def fill(shape: str, rng: random.Random) -> str:
    def part(match: re.Match[str]) -> str:
        match match[1]:
            case "jwt":
                claims = [{"alg": "HS256", "typ": "JWT"}, {"sub": fill("{d9}", rng), "exp": 2**31}]
                coded = (base64.urlsafe_b64encode(json.dumps(c).encode()) for c in claims)
                return ".".join([*(c.decode().rstrip("=") for c in coded), fill("{u43}", rng)])
            case "word":
                return rng.choice(WORDS)
            case "Word":
                return rng.choice(WORDS).title()
            case run:
                return "".join(rng.choices(ALPHABETS[run[0]], k=int(run[1:])))

    return re.sub(r"{(\w+)}", part, shape)


def private_key(algorithm: str, rng: random.Random) -> str:
    label = f"{algorithm} PRIVATE KEY".strip()
    body = textwrap.fill(fill("MII{b600}=", rng), 64)
    return f"-----BEGIN {label}-----\n{body}\n-----END {label}-----"


def fakes(seed: int = 0, *, held_out: bool = False) -> list[Fake]:
    """Each kind in several of the surroundings that suit it."""
    rng, half = random.Random(seed), slice(int(held_out), None, 2)
    made = []
    for kinds, surroundings, count in [
        (PREFIXED, NAMED, 2),
        (PREFIXED, UNNAMED, 2),
        (UNPREFIXED, NAMED, 5),
        (UNPREFIXED, HEADERS, 2),
        (PASSWORDS, NAMED, 5),
        (PASSWORDS, LOGINS, 6),
    ]:
        for name, shape in kinds[half]:
            for around in rng.sample(surroundings[half], count):
                made.append(_placed(name, around, _spellings(name, fill(shape, rng))))
    for algorithm in PRIVATE_KEYS[half]:
        for around in BLOCKS[half]:
            key = private_key(algorithm, rng)
            forms = {
                "value": key,
                "escaped": key.replace("\n", "\\n"),
                "indented": textwrap.indent(key, "    "),
                "cut": key[:300],
                "flat": key.replace("\n", " "),
            }
            made.append(_placed(f"{algorithm} PRIVATE KEY".strip(), around, forms))
    return made


def _spellings(name: str, value: str) -> dict[str, str]:
    words = name.lower().split("_")
    return {
        "NAME": name,
        "name": name.lower(),
        "camelName": words[0] + "".join(map(str.title, words[1:])),
        "kebab": "-".join(words),
        "words": " ".join(words),
        "value": value,
        "basic": base64.b64encode(f"admin:{value}".encode()).decode(),
    }


def _placed(kind: str, around: str, fields: dict[str, str]) -> Fake:
    (field,) = re.findall(r"{(value|basic|escaped|indented|cut|flat)}", around)
    return Fake(kind, around.format(**fields), fields[field].strip())
