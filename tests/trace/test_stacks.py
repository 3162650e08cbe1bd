"""On every stack, the walk gets from a command to a change that the error does not name."""

from typing import NamedTuple

import pytest
from stories import assert_blames


class Stack(NamedTuple):
    """The last file has a 24 that becomes a 6. Then `stray`, a file of the same kind that nothing uses, changes."""

    command: str
    error: str
    stray: str
    files: dict


STACKS = {
    "Python": Stack(
        "pytest tests/test_pool.py",
        "FAILED tests/test_pool.py::test_room - assert False\n1 failed in 0.02s",
        "shop/mail.py",
        {
            "tests/test_pool.py": "from shop.pool import room\n\n\ndef test_room():\n    assert room()\n",
            "shop/pool.py": "from .limits import SIZE\n\n\ndef room():\n    return SIZE > 12\n",
            "shop/limits.py": "SIZE = 24\n",
        },
    ),
    "JavaScript": Stack(
        "npm run smoke",
        "not ready",
        "lib/mail.js",
        {
            "package.json": '{\n  "scripts": {\n    "smoke": "node smoke.js"\n  }\n}\n',
            "smoke.js": "const { size } = require('./lib/limits');\nprocess.exit(size > 12 ? 0 : 1);\n",
            "lib/limits.js": "exports.size = 24;\n",
        },
    ),
    "TypeScript": Stack(
        "npx vitest run src/pool.test.ts",
        " FAIL  src/pool.test.ts > has room\nAssertionError: expected false to be true",
        "src/mail.ts",
        {
            "src/pool.test.ts": "import { size } from './limits';\ntest('has room', () => need(size > 12));\n",
            "src/limits/index.ts": "export * from './pool.js';\n",
            "src/limits/pool.ts": "export const size: number = 24;\n",
        },
    ),
    "Go": Stack(
        "go run ./cmd/smoke",
        "exit status 1",
        "mail/mail.go",
        {
            "go.mod": "module example.com/shop\n",
            "cmd/smoke/main.go": 'package main\nimport "example.com/shop/pool"\nfunc main() {\n\tneed(pool.Size)\n}\n',
            "pool/limits.go": "package pool\n\nconst Size = 24\n",
        },
    ),
    "Rust": Stack(
        "cargo run",
        "thread 'main' panicked at src/main.rs:4:5:\nno room",
        "examples/mail.rs",
        {
            "Cargo.toml": '[package]\nname = "shop"\n',
            "src/main.rs": 'mod limits;\n\nfn main() {\n    assert!(limits::SIZE > 12, "no room");\n}\n',
            "src/limits.rs": "pub const SIZE: u32 = 24;\n",
        },
    ),
    "Java": Stack(
        "mvn test -Dtest=PoolTest",
        "[ERROR] PoolTest.room:6 expected: <true> but was: <false>\n[INFO] BUILD FAILURE",
        "src/main/java/shop/mail/Mail.java",
        {
            "src/test/java/shop/PoolTest.java": "package shop;\nimport shop.db.Limits;\n\nclass PoolTest {\n"
            "  @Test void room() {\n    assertTrue(Limits.SIZE > 12);\n  }\n}\n",
            "src/main/java/shop/db/Limits.java": "package shop.db;\n\npublic class Limits {\n"
            "  public static final int SIZE = 24;\n}\n",
        },
    ),
    "C and make": Stack(
        "make check",
        "make: *** [Makefile:2: check] Error 1",
        "mail.h",
        {
            "Makefile": "check: smoke\n\t./smoke\n\nsmoke: smoke.c\n\t$(CC) -o smoke smoke.c\n",
            "smoke.c": '#include "pool.h"\n\nint main(void) { return SIZE < 12; }\n',
            "pool.h": "#define SIZE 24\n",
        },
    ),
    "Ruby": Stack(
        "bundle exec ruby smoke.rb",
        "no room",
        "lib/mail.rb",
        {
            "smoke.rb": "require_relative 'lib/limits'\nabort 'no room' if Limits::SIZE < 12\n",
            "lib/limits.rb": "module Limits\n  SIZE = 24\nend\n",
        },
    ),
    "shell and env": Stack(
        "./smoke.sh",
        "",
        "env/mail.env",
        {"smoke.sh": '#!/bin/sh\n. env/pool.env\n[ "$SIZE" -gt 12 ]\n', "env/pool.env": "SIZE=24\n"},
    ),
    "SQL": Stack(
        "sqlite3 shop.db < load.sql",
        "Runtime error near line 2: CHECK constraint failed",
        "sql/mail.sql",
        {
            "load.sql": ".read sql/schema.sql\nINSERT INTO pools VALUES (12);\n",
            "sql/schema.sql": "CREATE TABLE pools (size INT CHECK (size < 24));\n",
        },
    ),
    "templates": Stack(
        "python render.py",
        "the page is too narrow",
        "templates/mail.html",
        {
            "render.py": "measure(env.get_template('page.html').render())\n",
            "templates/page.html": '{% extends "base.html" %}\n',
            "templates/base.html": '<textarea cols="24"></textarea>\n',
        },
    ),
    "packaging": Stack(
        "pip install -r requirements.txt",
        "ERROR: ResolutionImpossible",
        "requirements/docs.txt",
        {"requirements.txt": "-r requirements/base.txt\n", "requirements/base.txt": "attrs<24\n"},
    ),
    "CI": Stack(
        "act -W .github/workflows/ci.yml",
        "Error: Job 'smoke' failed",
        "ci/mail.sh",
        {
            ".github/workflows/ci.yml": "jobs:\n  smoke:\n    steps:\n      - run: sh ci/smoke.sh\n",
            "ci/smoke.sh": "timeout 24 ./serve\n",
        },
    ),
    "containers": Stack(
        "docker compose up --build",
        "web-1 exited with code 1",
        "mail/start.sh",
        {
            "compose.yaml": "services:\n  web:\n    build: .\n",
            "Dockerfile": 'FROM alpine\nCOPY start.sh /\nCMD ["sh", "/start.sh"]\n',
            "start.sh": "serve --workers 24\n",
        },
    ),
    "an unknown language and tool": Stack(
        "zorb run main.zb",
        "halted",
        "parts/mail.zb",
        {"main.zb": 'pull "parts/limits.zb"\ndemand size > 12\n', "parts/limits.zb": "size := 24\n"},
    ),
}

CONFIGS = {
    "yaml": "db:\n  pool_size: 24\nmail:\n  retries: 3\n",
    "toml": "[db]\npool_size = 24\n\n[mail]\nretries = 3\n",
    "json": '{\n  "db": {\n    "pool_size": 24\n  },\n  "mail": {\n    "retries": 3\n  }\n}\n',
    "ini": "[db]\npool_size = 24\n\n[mail]\nretries = 3\n",
}


@pytest.mark.parametrize("stack", STACKS.values(), ids=STACKS)
def test_references_are_followed(story, stack):
    path, text = list(stack.files.items())[-1]
    story.show(stack.files | {stack.stray: text.replace("24", "70").replace("ize", "end").replace("IZE", "END")})
    story.run(stack.command)
    cause = story.edit(path, "24", "6")
    story.edit(stack.stray, "70", "80")
    assert_blames(story.why(story.fail(stack.command, stack.error)), cause)


@pytest.mark.parametrize("kind", CONFIGS)
def test_the_key_that_is_read_is_blamed(story, kind):
    path = f"conf/app.{kind}"
    story.show({"check.py": f"config = load('{path}')\nneed(config['db']['pool_size'])\n", path: CONFIGS[kind]})
    story.run("python check.py")
    cause = story.edit(path, "24", "6")
    story.edit(path, "3", "5")
    assert_blames(story.why(story.fail("python check.py", "not ready")), cause)
