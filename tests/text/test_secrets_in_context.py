"""Secrets that a label in any language, a table's header or an earlier turn gives away."""

import json

import pytest

from memsvc.text.secrets import fingerprints, marked, redact
from memsvc.text.secrets.conversation import Conversation
from memsvc.text.secrets.masks import masked
from memsvc.text.secrets.screen import Screen

RANDOM, HEX, CARD = "Kx7mQ2vLp9Rt", "9f8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c", "4532015112830366"


def last_of(*turns):
    """The last turn with § for each secret. Only the saved state goes from one to the next."""
    state = b""
    for turn in turns:
        conversation = Conversation(state)
        found, state = conversation.find_in_turn(turn), conversation.state
    return marked(turns[-1], found, "§")


@pytest.mark.parametrize(
    ("around", "value"),
    [
        ("La contraseña del servidor es §", RANDOM),
        ("mi contraseña es §", "verano2024"),
        ("Das Passwort für den Server lautet §", "Sommer2024!"),
        ("Mein Datenbankpasswort: §", "hunter22"),
        ("Le mot de passe du wifi est §.", "Soleil2024"),
        ("la password del server è §", "estate2024"),
        ("Hasło do serwera to §", "Lato2024"),
        ("Пароль от сервера §", RANDOM),
        ("Sunucu şifresi §", RANDOM),
        ("サーバーのパスワードは§です", RANDOM),
        ("비밀번호는 §입니다", RANDOM),
        ("सर्वर का पासवर्ड § है", RANDOM),
        ("La clé API est §", HEX),
        ("§ is the password for staging", RANDOM),
        ("The password, which Bob set yesterday, is §", RANDOM),
        ("my bank card pin is §.", "4821"),
        ("The PIN for my debit card is §", "4821"),
        ("I changed my pin to §", "482193"),
        ("Meine PIN lautet §", "4821"),
        ("exp 09/27, CVV §", "123"),
        ("Pay with §.", CARD),
        ("Pay with §, thanks", "4532-0151-1283-0366"),
        ("Pay with §", "3714 496353 98431"),
        ("My card number is §", "4532 1234 5678 9012"),
        ("| host | password |\n|---|---|\n| db1 | `§` |\n| db2 | § |\n\nSee you", "sunshine"),
        ("| password |\n|---|\n| § |", "tiger123"),
        ("user,password,role\nann,§,admin\nbob,$PASSWORD,admin", "s3cret!x"),
        ("user\tPIN\r\nann\t§", "4821"),
        (" id | api_key\n----+------\n  1 | §\n(1 row)", RANDOM * 2),
        ("USER   PASSWORD\nann    §", "tiger123"),
        ("Usuario;Contraseña\nann;§", "tiger123"),
        ("The wifi password is §, so type § there", "Zk29!pqLm7"),
    ],
)
def test_the_secret_alone_goes(around, value):
    text = around.replace("§", value)
    assert last_of(text) == around
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "La contraseña es incorrecta. La clave del éxito es practicar.",
        "Das Passwort ist 2024 abgelaufen. Le mot de passe est dans Bitwarden.",
        "Use OAuth2PasswordBearer for the password flow, in src/auth/v2/hashPassword3.ts",
        "The password for account i-0a1b2c3d4e5f67890 is in the vault",
        "login(username='testuser', password='testpassword')",
        "Pin the port to 8080, pin numpy to 2024.1, and connect pin 13 to ground",
        "The pin is in slot 1234. The GPIO pin frequency is 1000 Hz.",
        f"Order {CARD} shipped at 1750000000000000, with parcel 4532015112830367",
        "| Feature | Token |\n|---|---|\n| search | supported |",
        "| Field | Password |\n|---|---|\n| at signup | required |",
        "name, email, password\nfirst, second, third",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert last_of(text) == text


@pytest.mark.parametrize(
    ("question", "around", "value"),
    [
        ("Please paste your API key so I can test it.", "here you go: §", RANDOM * 2),
        ("I need the Mailgun key. Then I'll test.", f"sure, § {'and so on ' * 9}", RANDOM * 2),
        ("Can you give me the key?", "here you go: §", HEX),
        ("What's the wifi password?", "§", "welcome"),
        ("What's the wifi password?", "It's §.", "Sunflower"),
        ("What's the wifi password?", "§", "correct horse battery staple"),
        ("What's the password for the db?", "§ should work", "hunter2"),
        ("Password:", "§", "p@ss(w0rd;x"),
        ("¿Cuál es la contraseña?", "§", "mariposa"),
        ("What is your PIN?", "it is §", "4821"),
    ],
)
def test_what_was_asked_for_goes(question, around, value):
    reply = around.replace("§", value)
    assert last_of(question, reply) == around
    assert last_of("What is the shop called?", reply) == reply


def test_a_key_may_come_after_a_delay():
    assert last_of("Send me the API key.", "One moment", "Sure.", RANDOM) == "§"


@pytest.mark.parametrize(
    "turns",
    [
        ("Which password manager do you use?", "Bitwarden"),
        ("Where is the password?", "Bitwarden"),
        ("Did you reset the password?", "Yesterday"),
        ("What's the password?", "It's in Bitwarden"),
        ("What's the password?", "No idea, ask Ottilie"),
        ("I fixed the token refresh. Push?", "yes push a1b2c3d4e5 to main"),
        ("I have hashed the password.", "Now upgrade to Node18"),
        ("POSTGRES_PASSWORD=postgres", "So postgres is up."),
        ("My PIN is 4821", "Ticket 14821 is from 4821-01-02."),
    ],
)
def test_other_replies_stay(turns):
    assert last_of(*turns) == turns[-1]


@pytest.mark.parametrize(
    ("first", "around", "value"),
    [
        ("The wifi password is §", "I will connect with `§`.", "Zk29!pqLm7"),
        ("my password is §", "Logging in with §, then.", "swordfish"),
        ("the wifi password is “§”", "I typed § twice", "maple tiger orbit"),
        ("My PIN is §", "I will enter §.", "4821"),
        ("I earn <private>about § a year</private>", "With § you can afford it", "61,500"),
    ],
)
def test_what_went_once_goes_again(first, around, value):
    turns = first.replace("§", value), "Anything else?", around.replace("§", value)
    assert last_of(*turns) == around


def test_a_fingerprint_leaves_a_pin_among_many():
    conversation = Conversation()
    conversation.find_in_turn("My PIN is 4821")
    assert len(conversation.state) == 5
    alike = [
        pin for pin in range(10_000) if fingerprints.of(f"{pin:04}") == fingerprints.of("4821")
    ]
    assert 100 < len(alike) < 200


@pytest.mark.parametrize(
    "arguments",
    [
        {"name": "DB_PASSWORD", "value": "sunshine"},
        {"env": [{"value": "sunshine", "key": "DB_PASSWORD"}]},
        {"argv": ["login", "--password", "sunshine"]},
        {"password": ["sunshine"]},
        {"password": "sunshine in may"},
        {"pin": 4821},
    ],
)
def test_json_loses_a_value_that_its_surroundings_label(arguments):
    redacted = Screen("redact").json(json.dumps(arguments | {"retries": 12345}))
    assert "sunshine" not in redacted
    assert "4821" not in redacted
    assert json.loads(redacted)["retries"] == 12345


def test_a_passage_or_a_summary_is_masked_by_its_whole_text():
    whole = "The wifi password is Zk29!pqLm7. <private>I saw a doctor. It is lupus.</private> Bye."
    assert masked("wifi, password, zk29, pqlm7", whole) == "wifi, password, ***"
    assert masked("It is lupus. Bye.", whole) == "It is ***. Bye."
