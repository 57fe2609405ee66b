"""Texts of many kinds, on which the token estimate is compared with o200k_base."""

import base64
import json
import random
import string
import uuid

HANDFUL = 5
WRITTEN = {
    "chat": [
        "Priya: Hey! I've been meaning to call you. How did the move go?",
        "Tom: Honestly, it was exhausting, but the new place has a balcony and I love it.",
        "Priya: That's wonderful. We're thinking of adopting a greyhound next spring.",
        "Tom: No way, send me pictures as soon as you meet him!",
        "Priya: Will do. Are you still going to pottery classes on Thursdays?",
    ],
    "notes": [
        "User prefers dark mode and tabs over spaces.",
        "The staging database is backed up nightly at 02:30 UTC; restores take about 40 minutes.",
        "PR #142 replaced webpack with esbuild in packages/ui.",
        "Oksana is allergic to amoxicillin and carries an inhaler.",
        "Never run migrations against prod without a dry run first.",
    ],
    "code": [
        "def top(xs, k=3):\n    return sorted(xs, key=lambda x: -x.score)[:k]\n",
        "const user = await getUserById(req.params.id);\nif (!user) throw new HttpError(404);",
        "SELECT o.id, SUM(l.qty * l.price) FROM orders o JOIN lines l ON l.oid = o.id GROUP BY 1;",
        'if err != nil {\n\t\treturn fmt.Errorf("dial %s: %w", addr, err)\n\t}',
        "kubectl -n kube-system logs -f deploy/coredns | grep -E '^\\[ERROR\\]' >> dns.log",
    ],
    "Chinese": [
        "用户喜欢在早上喝绿茶，不加糖。",
        "数据库每天凌晨两点半自动备份，保留三十天。",
        "她對盤尼西林過敏，請務必告知醫師。",
        "周五下午不要部署，除非修复严重故障。",
        "饕餮纹青铜鼎出土于殷墟。",
    ],
    "Japanese": [
        "ユーザーは毎朝コーヒーを飲みます。",
        "本番環境へのデプロイは火曜日だけです。",
        "来週の会議は渋谷のオフィスで行います。",
        "猫の名前はモチで、三歳になりました。",
        "請求書は月末までに経理部へ送ってください。",
    ],
    "other languages": [
        "Die Kündigungsfrist für den Mietvertrag beträgt drei Monate.",
        "Tietokanta varmuuskopioidaan joka yö kello kaksi.",
        "Пользователь предпочитает тёмную тему.",
        "يفضل المستخدم الشاي الأخضر في الصباح.",
        "사용자는 매운 음식을 좋아하지 않습니다.",
    ],
}


def samples() -> dict[str, list[str]]:
    """Texts of each kind, the same on every run."""
    rng = random.Random(0)

    def drawn(alphabet):
        return lambda: "".join(rng.choices(alphabet, k=80))

    def record():
        fields = {"id": rng.randrange(10**6), "ok": True, "at": [rng.random(), None]}
        return json.dumps(fields | {"note": rng.choice(WRITTEN["notes"])[:20]})

    makers = {
        "JSON": record,
        "hashes": lambda: rng.randbytes(20).hex(),
        "UUIDs": lambda: str(uuid.UUID(bytes=rng.randbytes(16))),
        "base64": lambda: base64.b64encode(rng.randbytes(60)).decode(),
        "long words": drawn(string.ascii_lowercase),
        "punctuation": drawn(string.punctuation),
        "whitespace": drawn(" \t\r\n"),
        "emoji": drawn([chr(code) for code in range(0x1F300, 0x1FA00)]),
        "rare Han": drawn([chr(code) for code in range(0x4E00, 0x9FA0)]),
    }
    return WRITTEN | {kind: [make() for _ in range(20)] for kind, make in makers.items()}
