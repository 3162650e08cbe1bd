"""Secrets here are put together at run time, so that no scanner takes this file for a leak."""

import random
import re
import string
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from readable import readable_bytes

from graphmem import Memory, packs
from graphmem.errors import BadInput
from graphmem.journal.redaction import PLACEHOLDER, redactor
from graphmem.journal.redaction.keywords import Keywords, folded

redact = redactor(None)


def clean(text, using=redact):
    return using({"text": text})["text"]


def noise(length, seed=0, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


def masked(text):
    return re.sub(PLACEHOLDER, "#", text)


def key_file(kind="RSA "):
    edge = "-----{} " + kind + "PRIVATE" + " KEY-----"
    return [edge.format("BEGIN"), noise(64, 1), noise(64, 2), noise(22) + "==", edge.format("END")]


SHAPED = [
    "gh" + "p_" + noise(36),
    "github" + "_pat_" + noise(22) + "_" + noise(59),
    "gl" + "pat-" + noise(20),
    "s" + "k-ant-api03-" + noise(95),
    "s" + "k-" + noise(48),
    "AK" + "IA" + noise(16, alphabet=string.ascii_uppercase + "234567"),
    "AI" + "za" + noise(35),
    "xo" + "xb-1234567890-" + noise(24),
    "s" + "k_live_" + noise(24),
    "h" + "f_" + noise(34),
    "gs" + "k_" + noise(52),
    "S" + "G." + noise(22) + "." + noise(43),
    ".".join(["ey" + "J" + noise(17), "ey" + "J" + noise(40), noise(43)]),
]
PASSWORD_PLACES = [
    '"password":\n    "{}"',
    "DB_PASSWORD={} ./run",
    "export PGPASSWORD='{}'",
    'password = "{}"',
    "password = {}",
    "  password: {}\r\n  user: shop",
    'password: str = "{}"',
    '{{"dbPassword": "{}", "port": 1}}',
    '"{{\\"password\\": \\"{}\\"}}"',
    "JWT_SECRET={}\\nPORT=1",
    "- name: DB_PASSWORD\n  value: {}",
    "Server=db;Uid=shop;Pwd={};Pooling=true",
    "postgres://shop:{}@db.internal:5432/shop",
    "redis://:{}@cache",
    "/login?password={}&next=1",
    "login --password {} --quiet",
    "mysql -u root -p{} shop",
    "curl -u shop:{} https://shop.example",
    "machine shop.example login shop password {}",
    "CREATE USER shop WITH PASSWORD '{}';",
    "<password>{}</password>",
]
TOKEN_PLACES = [
    '"api_key":\r\n  "{}"',
    "SHOP_API_KEY={}",
    "aws_secret_access_key = {}",
    'Client(api_key="{}")',
    '{{"accessToken": "{}"}}',
    "curl -H 'X-Api-Key: {}'",
    'curl -H "Authorization: Bearer {}"',
    "Authorization: Basic {}",
    "deploy --token {}",
    "https://{}@git.example/shop.git",
    "https://files.example/a?sig={}&v=2",
    "Cookie: theme=dark; sessionid={}; a=b",
]
ORDINARY = [
    "token = get_token()",
    "password: str",
    "def login(user: str, password: str | None = None):",
    "password: SecretStr",
    "max_tokens=100",
    "max_tokens: 10000000",
    "API_KEY=${API_KEY}",
    "DB_PASSWORD=$DB_PASSWORD",
    'password: "{{ vault_password }}"',
    "token: ${{ secrets.GITHUB_TOKEN }}",
    'password: "op://shop/db/password"',
    'secret = "!pass show shop"',
    "API_KEY=your-api-key-here",
    'password = os.environ["DB_PASSWORD"]',
    "password = args.password\n",
    "self.password = password\n",
    "connect(user=user, password=pw)",
    "connect(password=new_password, port=5432)",
    "user, password = auth\n",
    "token = b64encode(pair)",
    "tokens.map(token => token.v2Name1x)",
    'FAIL_TO_PASS: "test_login" first_pass=done',
    "if password == other:",
    'getpass("Password: ") + "x"',
    'password: "Enter your password"',
    "password: must be longer",
    "const token = process.env.OAUTH2_TOKEN",
    "api_key = settings.s3_api_key",
    "postgres://shop:${PASSWORD}@db/shop",
    "http://localhost:3000/@vite/client git@github.com:shop/shop.git",
    "task-management-system-overview-2 sk-learn-compatible-estimators",
    "PWD=/home/shop OLDPWD=/tmp",
    "commit " + noise(40, alphabet="0123456789abcdef"),
    "cache_key: " + noise(64, alphabet="0123456789abcdef"),
    "session 3f2b8c1e-9a4d-4e7b-8c55-0d1e2f3a4b5c",
    '"integrity": "sha512-' + noise(86) + '=="',
    f"if text.startswith({key_file()[0]!r}):\n    return parse(text)",
]


@pytest.mark.parametrize("secret", SHAPED, ids=lambda secret: secret[:4])
def test_a_key_of_known_shape_gets_one_placeholder_wherever_it_stands(secret):
    placeholder = clean(secret)
    assert re.fullmatch(PLACEHOLDER, placeholder)
    for place in ["use {}.", '"a\\n{}\\n"', "鍵:{}", *PASSWORD_PLACES, *TOKEN_PLACES]:
        assert clean(place.format(secret)) == place.format(placeholder)


@pytest.mark.parametrize("place", PASSWORD_PLACES)
@pytest.mark.parametrize("secret", ["hunter" + "2", "sword" + "fish", "p@ss" + "W0rd!#x", "s3cr3t" + "-pass"])
def test_a_password_is_known_by_its_place(place, secret):
    placeholder = redact({"args": {"password": secret}})["args"]["password"]
    assert re.fullmatch(PLACEHOLDER, placeholder)
    assert clean(place.format(secret)) == place.format(placeholder)


@pytest.mark.parametrize("place", TOKEN_PLACES)
def test_a_token_is_known_by_its_place_and_each_has_its_own_placeholder(place):
    tokens = [noise(32, seed, alphabet) for seed in range(50) for alphabet in (string.hexdigits[:16], noise(999))]
    texts = {clean(place.format(token)) for token in tokens}
    assert len(texts) == len(tokens)
    assert set(map(masked, texts)) == {place.format("#")}


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert clean(text) == text


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\\n", "\n    12→", "\n+", "\n    "])
@pytest.mark.parametrize("kind", ["", "RSA ", "OPENSSH "])
def test_a_private_key_keeps_its_lines(separator, kind):
    lines = key_file(kind)
    assert masked(clean(separator.join(lines))) == separator.join([lines[0], "#", "#", "#", lines[-1]])
    assert masked(clean(separator.join(lines[:3]))) == separator.join([lines[0], "#", "#"])


def test_every_text_is_covered_and_names_are_not():
    def record(secret, password, pin):
        return {
            **dict.fromkeys(["id", "session", "parent", "call_id"], SHAPED[0]),
            **dict.fromkeys(["observation", "thought", "error", "file_before"], secret),
            "repo": f"https://shop:{password}@git.example/shop",
            "args": {"argv": ["login", "--password", password, "-v"], "env": [{secret: 1}], "max_tokens": 100},
            "state": {"db": {"Password": password, "passwords": [password], "passwd": pin, "secret": True}},
        }

    given = record(SHAPED[0], "a+b", 4921)
    assert masked(repr(redact(given))) == repr(record("#", "#", "#"))
    assert given == record(SHAPED[0], "a+b", 4921)


PIECES = [*SHAPED[:4], *key_file(), *PASSWORD_PLACES, *TOKEN_PLACES, "password", "token", *"=:\"' \n\r\f\\@"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES).map(lambda piece: piece.format(noise(24))) | st.text(max_size=4)).map("".join))
def test_redacting_keeps_lines_and_a_second_time_changes_nothing(text):
    once = redact({"text": text, "args": {"password": text}})
    assert redact(once) == once
    assert len(once["text"].splitlines()) == len(once["args"]["password"].splitlines()) == len(text.splitlines())


def test_another_process_gives_the_same_placeholder_with_the_standard_library_alone(journal, place):
    program = (
        "import sys; from graphmem.journal.folder import open_journal;"
        "print(open_journal(sys.argv[1], 'default').redacted(sys.argv[2]), 'pydantic' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program, place, SHAPED[0]], text=True)
    assert output.split() == [journal.redacted(SHAPED[0]), "False"]


def test_a_user_pack_adds_rules_and_exceptions(tmp_path):
    (tmp_path / "acme.toml").write_text(
        "[secrets]\nallow = ['postgres']\n"
        "[secrets.rules.acme]\nkeywords = ['ACME']\npattern = 'acme ([0-9a-f]{4})|[0-9a-f]{8}'\n"
    )
    ours = redactor(tmp_path)
    once = clean(f"acme 12ab password=postgres {SHAPED[0]}", ours)
    assert masked(once) == "acme # password=postgres #"
    assert clean(once, ours) == once


@pytest.mark.parametrize(
    ("pack", "cause"),
    [
        ("[secrets", "Expected"),
        ("secrets = 1", "only allow and rules"),
        ("[secrets.acme]", "only allow and rules"),
        ("[secrets]\nallow = 'a'", "must be a list"),
        ("[secrets]\nallow = [1]", "secrets.allow is not a regular expression"),
        ("[secrets.rules.a]\npattern = 'a'", "secrets.rules.a needs"),
        ("[secrets.rules.a]\nkeywords = 'a'\npattern = 'a'", "secrets.rules.a needs"),
        ("[secrets.rules.a]\nkeywords = ['a']\npattern = '('", "secrets.rules.a.pattern is not a regular expression"),
        ("[secrets.rules.a]\nkeywords = ['a']\npattern = 'a'\nunles = 'b'", "has unles"),
    ],
)
def test_a_bad_pack_is_named(tmp_path, pack, cause):
    (tmp_path / "acme.toml").write_text(pack)
    with pytest.raises(BadInput, match=f"acme.toml.*{cause}"):
        redactor(tmp_path)


def test_no_secret_reaches_the_disk(tmp_path):
    with Memory(tmp_path) as memory:
        step = memory.session("a").record("bash", {"command": f"login {SHAPED[0]}"}, "\n".join(key_file()))
        stored = b"".join(readable_bytes(file) for file in tmp_path.rglob("*") if file.is_file()).decode("latin-1")
    assert masked(step.args["command"]) == "login #"
    assert step.args["command"] in stored
    assert SHAPED[0] not in stored
    assert key_file()[1] not in stored


def test_saying_where_a_pattern_starts_loses_no_match():
    """The texts are made of every word in the pattern itself."""
    chance = random.Random(1)
    for rule in (redact.rules.rules[name] for name in ("quoted-password", "bare-password", "token")):
        words = re.findall(r"[A-Za-z]+", rule.pattern)
        words += ["api", "access", "account", "auth", "app", "password", "key", "_key", "_pass", "_pwd"] * 3
        found = 0
        for _ in range(8000):
            name = chance.choice(["", "--", "<", '"', ";", "_"]) + "".join(
                chance.choices(words, k=chance.randint(1, 2))
            )
            text = chance.choice([name, name.upper()]) + chance.choice(['="{}"', "={}", '": "{}"', " {}", ">{}</"])
            text = text.format("a1B2c3D4")
            spans = list(rule.spans(text, ""))
            assert spans == list(rule._replace(starts=()).spans(text, "")), text
            found += bool(spans)
        assert found > 100


def test_a_pattern_that_replaces_a_shipped_one_may_start_anywhere(tmp_path):
    (tmp_path / "own.toml").write_text("[secrets.rules.token]\nkeywords = ['zed']\npattern = 'zed (\\w+)'")
    assert masked(clean(f"zed {noise(20)}", redactor(tmp_path))) == "zed #"


def test_every_keyword_is_found_in_a_long_text():
    words = [folded(word) for rule in packs.section("secrets")["rules"].values() for word in rule["keywords"]]
    keywords, filler = Keywords(words), b"a_b-k=z.x " * 50
    for text in (filler + word + after for word in words for after in (b"", filler)):
        assert keywords.found_in(text) == {word for word in words if word in text}


def test_a_keyword_is_found_across_the_edge_of_a_piece(monkeypatch):
    monkeypatch.setattr("graphmem.journal.redaction.keywords._PIECE", 10)
    assert all(Keywords([b"password"]).found_in(b"x" * size + b"password" + b"x" * 20) for size in range(25))
