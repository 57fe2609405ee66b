"""The words for "password", "key" and "is" in languages other than English."""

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
    """Return a pattern that matches any of the comma-separated stems.

    A short stem in Latin letters must start a word, so that `clave` does not match in `enclave`.
    """
    return "|".join(
        f"(?<![a-z]){stem}" if len(stem) <= 6 and stem[0].isascii() else stem
        for stem in re.split(r",\s", stems.strip())
    )


_ENDING = r"(?:[^\W\d_\u0e00-\ud7ff]{1,3}+(?!\w))?(?![a-z])"  # in scripts that have spaces
_LABEL = re.compile(
    f"(?P<password>(?:{_any_of(_PASSWORDS)}){_ENDING})|(?P<any_key>(?:{_any_of(_KEYS)}){_ENDING})",
    re.IGNORECASE,
)
# The labels of those languages whose adjectives `words.is_odd` can recognize.
_WITH_ADJECTIVES = re.compile("passwort|kennwort|wachtwoord|mot de passe|contrase|senha|palavra")
# Prepositions and the like that may follow a label, as "of" does in "the PIN of my card".
OF = (
    "for|of|on|to|in|at|from|I|we|you|that|which"
    "|de|del|della|di|d[aou]|pour|para|per|für|von|vo[mn]|der|des|meiner|van|voor|till?|dla|от|для"
)
IS = (
    "is|ist|lautet|war|c['’]est|est|es|era|é|è|és|este|är|er|on|to|jest|je|yra|adalah|ialah|là|ni"
    "|это|είναι|היא|هي|คือ"
)


def labels(text: str) -> Iterator[re.Match[str]]:
    """Yield each foreign word for a secret. A match's `lastgroup` is `password` or `any_key`."""
    lowered = text.lower()
    if any(stem in lowered for stem in _STEMS):  # many times quicker than the pattern
        yield from _LABEL.finditer(text)


def is_label(word: str) -> bool:
    """Whether a word is itself a foreign word for "password" or "key", as in translation files."""
    return word.lower() in _STEMS


def is_foreign(label: re.Match[str]) -> bool:
    return label.re is _LABEL


def may_give_a_word(label: re.Match[str]) -> bool:
    """Whether an ordinary word after this foreign word for "password" may be taken for one.

    The word could instead describe the password, as "wrong" does. So it may be taken only if the
    language's adjectives are listed here, or if the label is not in Latin letters.
    """
    return bool(_WITH_ADJECTIVES.match(label[0].lower())) or not re.search("[A-Za-z]", label[0])
