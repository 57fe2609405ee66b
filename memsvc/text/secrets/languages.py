"""What other languages than English call a password or a key, and how they say "is"."""

import re
from collections.abc import Iterator

# Stems in lower case, which may take an ending.
_PASSWORDS = """
passwort, kennwort, wachtwoord, lösenord, adgangskode, kodeord, passord, salasana, lykilorð,
mot de passe, contraseña, contrasena, contrasenya, clave, senha, palavra-passe, parola, parolă,
parool, hasło, haslo, heslo, geslo, lozinka, jelszó, jelszav, slaptažod, şifre, kata sandi,
kata laluan, mật khẩu, nenosiri, пароль, пароля, парола, лозинка, κωδικός, κωδικό, סיסמ,
كلمة المرور, كلمة السر, رمز عبور, گذرواژه, पासवर्ड, পাসওয়ার্ড, รหัสผ่าน, 密码, 密碼, 口令,
パスワード, 비밀번호, 비번, 암호
"""
_KEYS = """
schlüssel, sleutel, nyckel, nøkkel, nøgle, clé, jeton, llave, chave, chiave, klucz, klíč, anahtar,
kunci, ключ, токен, κλειδί, מפתח, مفتاح, 密钥, 金鑰, 令牌, apiキー, トークン, api 키, 토큰
"""
_STEMS = re.split(r",\s", f"{_PASSWORDS.strip()}, {_KEYS.strip()}")


def _any_of(stems: str) -> str:
    """A short stem in Latin letters must start a word, as `clave` does not in `enclave`."""
    return "|".join(
        f"(?<![a-z]){stem}" if len(stem) <= 6 and stem[0].isascii() else stem
        for stem in re.split(r",\s", stems.strip())
    )


_ENDING = r"(?:[^\W\d_\u0e00-\ud7ff]{1,3}+(?!\w))?(?![a-z])"  # in scripts that have spaces
_LABEL = re.compile(
    f"(?P<password>(?:{_any_of(_PASSWORDS)}){_ENDING})|(?P<any_key>(?:{_any_of(_KEYS)}){_ENDING})",
    re.IGNORECASE,
)
# The labels of the languages whose adjectives `words` knows.
_WITH_ADJECTIVES = re.compile("passwort|kennwort|wachtwoord|mot de passe|contrase|senha|palavra")
# The words that lead from a label to what it opens, as in "the PIN of my card".
OF = (
    "for|of|on|to|in|at|from|I|we|you|that|which"
    "|de|del|della|di|d[aou]|pour|para|per|für|von|vo[mn]|der|des|meiner|van|voor|till?|dla|от|для"
)
IS = (
    "is|ist|lautet|war|c['’]est|est|es|era|é|è|és|este|är|er|on|to|jest|je|yra|adalah|ialah|là|ni"
    "|это|είναι|היא|هي|คือ"
)


def labels(text: str) -> Iterator[re.Match[str]]:
    """Each label. Its `lastgroup` is `password` or `any_key`."""
    lowered = text.lower()
    if any(stem in lowered for stem in _STEMS):  # many times quicker than the pattern
        yield from _LABEL.finditer(text)


def is_label(word: str) -> bool:
    """Whether it is just the word for a secret, as in a file of translations."""
    return word.lower() in _STEMS


def is_foreign(label: re.Match[str]) -> bool:
    return label.re is _LABEL


def may_give_a_word(label: re.Match[str]) -> bool:
    """Whether a plain word in Latin letters after it can be told from the language's own words."""
    return bool(_WITH_ADJECTIVES.match(label[0].lower())) or not re.search("[A-Za-z]", label[0])
