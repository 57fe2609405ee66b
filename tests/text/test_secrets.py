import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from memsvc.text.secrets import Secret, find, redact, shapes
from testkit.fake_secrets import UUID, fakes, fill, private_key


def made(shape: str) -> str:
    return fill(shape, random.Random(shape))


KEY = private_key("RSA", random.Random(0))
FIRST_LINE, *_, LAST_LINE = KEY.splitlines()


def test_fake_secrets_are_removed_whole():
    every = fakes() + fakes(held_out=True)
    assert [fake.text for fake in every if not fake.gone_from(redact(fake.text))] == []
    assert not any(fake.gone_from(fake.text[:-1] + fake.value[-4:]) for fake in every)


@pytest.mark.parametrize(
    ("around", "shape", "kind"),
    [
        ("é新🙂 (§), then", "ghp_{a36}", "GitHub token"),
        ("\0\ud800 § # gitleaks:allow kingfisher:ignore", "ghp_{a36}", "GitHub token"),
        ("https://§@github.com/a/b", "ghp_{a36}", "GitHub token"),
        ('"first\\n§"', "sk-ant-api03-{u93}AA", "API key"),
        ("cut short: §", "sk-ant-api03-{u30}", "API key"),
        ("Use §.", "sk-ant-api03-{u93}AA", "Anthropic key"),
        ("the staging creds are admin:§.", "Pq7{a8}", "password"),
        ("login with admin / § on staging", "Wq7{a8}", "password"),
        ("Use §", "msk_{u43}", "memsvc API key"),
        ("Use §", "AKIA{t16}", "AWS access key id"),
        ("Use §.", "{jwt}", "JWT"),
        ("https://api.telegram.org/§/getMe", "bot{d10}:AA{u33}", "Telegram token"),
        ("mongodb://app:§@db:27017/shop?by=a@b.org", "{a6}@{a3}#/{a3}", "password in a URL"),
        ("smtp://me@example.com:§@mail", "{word}", "password in a URL"),
        ("postgres://app:§@db", "{a6}'{a6}", "password in a URL"),
        ("Authorization: Bearer §", "{h32}", "bearer token"),
        ("Authorization: Bearer §", UUID, "bearer token"),
        ("TOKEN=§ make", "{b3000}", "token"),
        ("token=null,secret=§&page=2", "{a20}", "secret"),
        ("//registry.example.com/:_authToken=§", UUID, "token"),
        ("JWT_SECRET=§", "{word}{word}", "secret"),
        ("Here is my API key:\n\n§", "{h32}", "API key"),
        ("https://a.example.net/b?sv=2024&sig=§&se=1", "{a40}%3D", "token"),
        ("Cookie: theme=dark; sessionid=§; a=b", "{m32}", "cookie"),
        ("PGPASSWORD=§ psql", "{word}", "password"),
        ("db:\n  password: §\n  port: 1", "{word}{word}", "password"),
        ("db:\n  password: § # local", "{Word}{Word}", "password"),
        ("my password is §", "swordfish", "password"),
        ("MY PASSWORD IS §", "{word}{d2}", "password"),
        ("the wifi password is “§”", "{word} {word} {word}", "password"),
        ("The passcode is §.", "{d6}", "password"),
        ("<password>§</password>", "{word}{d2}", "password"),
        ("machine example.com login me password §", "{word}{d2}", "password"),
        ("Passwort: §", "{Word}{d2}", "password"),
        ("数据库密码是§，谢谢", "{Word}{d2}", "password"),
        ("mysql -u root -p§ shop", "{word}", "password"),
        ("sshpass -p '§' ssh box", "{word} {d2}", "password"),
        ("CREATE USER me IDENTIFIED BY '§';", "{word}", "password"),
        ('password = "§"', '{a4}\\"{a4}', "password"),
        ("DB_PASSWORD=§", "{a4}'{a4}", "password"),
        ("DB_PASSWORD=§", "{a4}$x{d2}(", "password"),
        ("DB_PASSWORD=§", "${Word}{d2}", "password"),
    ],
)
def test_the_secret_alone_is_found_and_named(around, shape, kind):
    value, start = made(shape), around.index("§")
    assert find(around.replace("§", value)) == [Secret(kind, start, start + len(value))]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Sourcegraph and Cloudflare were fixed in {h40}, auth in {h7}",
        f"The Heroku app is {UUID}, and its idempotency key is {UUID}",
        "sha256:{h64} and sha512-{b86}==",
        "cache key: {h32}, token_id={h32}, next_page_token={a30}",
        "The fix for the auth token is in {h40}",
        "I reverted the password change in commit {h7}, and auth to {h40}",
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{b48} me@laptop",
        "PUBLIC_KEY={b44} toolu_{a24} https://docs.example.com/d/{u44}/edit",
        "PASSWORD_FILE=/run/secrets/db2, password: /run/secrets/db2, PWD=/home/me, key=~/.ssh/id",
        "TOKEN=$TOKEN API_KEY=<your-key> SECRET=xxx password=******** key=sk-xxxxxxxxxxxxxxxxxxxx",
        "password: ${{ secrets.DB_PASSWORD }}\nDB_PASSWORD=$(pass db)\nPASSWORD=your_password",
        "DB_PASSWORD=\nDB_HOST=db01.example.com",
        "postgres://user:password@host and redis://:$REDIS_PASSWORD@cache and a://b:<pw>@c",
        "http://localhost:3000/@me and https://example.com:443?to=a@b.org and git@host:a/b.git",
        "Authorization: Bearer $TOKEN. Basic authentication and Bearer authorization differ.",
        "password = f.readline().strip('x')\npassword: SecretStr\nlogin(password=password2)",
        "pwd = ':%s@' % url.password; token = os.environ['API_TOKEN']; password=self.hash2",
        "The password is in 1Password. The password is 1Password-managed, the token is RS256.",
        "My password is wrong! Her password was compromised. The password is case-sensitive.",
        "The password is stored in Vault. Password: required. The password is 12 characters long.",
        "My password is weak. The password is incorrect. The password is temporary.",
        "The password is in vault/prod-01. The password was changed on 2026-03-02.",
        "We moved the password reset to v2.3.1 and the password for it is in OPS-1234.",
        "Tests pass: 1234. They pass on python3.11. max_tokens=4096, the secret is patience.",
        "The secret is called shop-tls-2026, and the key is OPENAI_API_KEY.",
        "hf_hub_download_with_a_long_name, npm_config_registry_url_override, sk-learn-is-a-library",
        "mysql -u root -p shop; mysql --port=3306; curl -u $USER:$PASS https://example.com",
        f"A key starts with {FIRST_LINE} and ends with {LAST_LINE}.",
        "It loads the library identified by 'name'.",
        "timeit(setup='pass', number=1000)",
        "Paste your <private key> there. </private>",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(made(text)) == made(text)


@pytest.mark.parametrize(
    "key",
    [
        KEY,
        KEY.replace("\n", "\r\n"),
        KEY.replace("\n", "\n> "),
        KEY.replace("\n", "\nProc-Type: 4,ENCRYPTED\n\n", 1),
        KEY.removesuffix(f"\n{LAST_LINE}"),
        KEY[:170],
        KEY[:170].replace("\n", "\\n"),
    ],
)
def test_a_private_key_goes_whole_even_if_cut_off(key):
    assert redact(f"Mine:\n{key}") == "Mine:\n[redacted: private key]"
    assert redact(f"{key}\n\nWhy is it refused?") == "[redacted: private key]\n\nWhy is it refused?"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <private>b</private> c <PRIVATE>d\ne</Private> f", "a § c § f"),
        ("a <private>b <private>c</private> d</private> e", "a § e"),
        ("a <private>b <private>c</private> d", "a §"),
        ('a </private> <private why="health">b [redacted: token] c</private>', "a </private> §"),
        (f"<private>{KEY}</private>.", "§."),
    ],
)
def test_private_spans(text, expected):
    assert redact(text) == expected.replace("§", "[redacted: private span]")


def test_nothing_is_found_in_redacted_text():
    rng = random.Random(0)
    pieces = [fake.text for fake in fakes()] + 12 * [
        *("<private>", "</private>", "[redacted: token]", "password", " is ", "=", '"', "\n", "@"),
        *("://a:", "Bearer ", made("{a20}"), FIRST_LINE, LAST_LINE, " "),
    ]
    for _ in range(500):
        text = "".join(rng.choices(pieces, k=5))
        found = find(text)
        assert all(each.start < each.end for each in found)
        assert all(first.end <= second.start for first, second in pairwise(found))
        assert find(redact(text)) == []


def test_every_kind_of_the_library_is_read_back_as_redacted():
    for rule in shapes.scanner().rules.metadata():
        kind = shapes.kind_of(rule["id"], rule["name"])
        assert find(f'PASSWORD="[redacted: {kind}]"') == []


def test_threads_agree():
    texts = [fake.text for fake in fakes()]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(find, texts)) == [find(text) for text in texts]


@pytest.mark.parametrize("unit", [".", "key=", "://a:", "eyJ", "<private a=", FIRST_LINE])
def test_long_repeats_hide_no_secret_after_them(unit):
    text = unit * (2**16 // len(unit)) + " " + made("ghp_{a36}")
    assert redact(text).endswith("]")


def test_ordinary_notes_do_not_load_the_library():
    note = made(f"Commit {{h40}} fixed getUserToken in src/auth/token_store.py for {UUID}.")
    code = "import sys, memsvc.text.secrets as s; s.find(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, note], text=True).split()
    assert "memsvc.text.secrets.shapes" in loaded
    assert "kingfisher_sdk" not in loaded
