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
        ("Mein WLAN-Passwort ist §", "sonnenblume"),
        ("Le mot de passe de la box, c'est §.", "chocolatine"),
        ("La password del wifi è §", "arcobaleno"),
        ("пароль от вайфая — §", "solnyshko"),
        ("Das Kennwort lautet „§“.", "Grüner Apfel 42"),
        ("Le mot de passe est « § »", "tarte aux pommes 7"),
        ("§ is my PIN, don't tell anyone", "4126"),
        ("The PIN the bank sent me is §", "4410"),
        ("The tablet PIN should be §", "7745"),
        ("PIN (work phone): §", "339021"),
        ("| Service | Passphrase |\n|---|---|\n| backup | § |", "amber fox river stone"),
        ("| Account | Password (prod) |\n|---|---|\n| root | § |", "Elm!7723x"),
        ('username,password,notes\njo,"§",old', "Kite,9!fly"),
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
        "Het wachtwoord is verlopen. Das Passwort ist abgelaufen. Le mot de passe est obligatoire.",
        "Пароль: неверный",
        "Şifre: zorunlu",
        "La palabra clave es marketing2031.",
        '"password": "Contraseña"',
        "The wifi password is downstairs.",
        "password: PasswordInput",
        "connect(host=host, password=db_pw2)",
        "The PIN pad model is 4820. PIN attempts: 1000. The enamel pin is 1500 yen.",
        "Ship to 12 MG Road, Pune, PIN 411001.",
        "My library card number is 2190 4471 0032 8816.",
        "| City | PIN code |\n|---|---|\n| Pune | 411001 |",
        "| Method | Needs password |\n|---|---|\n| SSH | never |",
        "| Site | Password |\n|--|--|\n| a | expired |\n| b | Bitwarden |\n| c | DB_PASSWORD |",
        "| Site | Password |\n|--|--|\n| a | in the vault |\n| b | uses ssh key |",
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
        ("Which password does the router use?", "try §", "blueheron55"),
        ("The login failed: wrong password. What should I try?", "§", "Otter#5521"),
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
        ("Which password manager do you use?", "KeePassXC2"),
        ("Where is the password?", "Bitwarden"),
        ("What's the password?", "checking"),
        ("Hast du das Passwort geändert?", "natürlich"),
        ("Tell me the password.", "refactor parser module first"),
        ("The token refresh is fixed. Which branch should I push to?", "feature2031"),
        ("I moved the secret to the vault. Which cluster is next?", "prod-eu2"),
        ("What is your PIN?", "I set it in 2019, can't recall"),
        ("Which pin should I use?", "1023"),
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


def test_no_other_number_goes_with_a_pin():
    numbers = " and ".join(f"{each:04}" for each in range(10_000))
    assert last_of("My PIN is 4821", numbers) == numbers.replace("4821", "§")


def test_another_process_knows_a_pin_among_many_and_spares_what_is_named(monkeypatch):
    conversation = Conversation()
    conversation.find_in_turn("My PIN is 4821")
    state = conversation.state
    monkeypatch.setattr(fingerprints, "_PROCESS", b"another!")
    monkeypatch.setattr(fingerprints, "_KEY", b"another key")

    def is_redacted(text):
        return bool(Conversation(state).find_in_turn(text))

    alike = [pin for pin in range(10_000) if is_redacted(f"I will enter {pin:04}.")]
    assert 4821 in alike
    assert 100 < len(alike) < 200
    for around in "It listens on port {:04}", "Order #{:04} came", "It took {:04} ms":
        assert not any(is_redacted(around.format(each)) for each in alike)
    assert not any(is_redacted(f"We moved in {year}") for year in range(1900, 2100))


def test_two_pins_with_one_outline_both_go():
    outline = fingerprints.outline_of("4821")
    twin = next(p for p in map(str, range(5000, 9999)) if fingerprints.outline_of(p) == outline)
    assert last_of("My PIN is 4821", f"Her PIN is {twin}", f"4821 or {twin}?") == "§ or §?"


def test_a_plain_word_goes_again_with_a_capital():
    assert last_of("my password is periwinkle", "Periwinkle is weak.") == "§ is weak."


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
