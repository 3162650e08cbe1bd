import pytest
from stories import Story, fail_check, shrink_pool, start_service

from graphmem import Memory


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experience")
    with Memory(folder) as memory:
        story = Story(memory, "shop")
        story.user("Use fewer connections \x1b[2J[bold]today[/bold].")
        start_service(story), shrink_pool(story), fail_check(story)
        story.edit("settings.py", "POOL = 6", "POOL = 12")
        story.run("python check.py", "ready")
    return folder


def test_prefetch_prints_the_text_for_a_model(graphmem, db):
    with Memory(db) as memory:
        assert graphmem("prefetch", "check.py gave up", "--db", db).out == f"{memory.prefetch('check.py gave up')}\n"
    assert graphmem("prefetch", "--json", "--db", db).json["project"] == "shop"
    assert graphmem("prefetch", "--budget", 5, "--db", db)[1:] == ("", "Nothing fits in that budget.\n")
    assert graphmem("prefetch", "--budget", 0, "--db", db).status == 1


@pytest.mark.parametrize(
    ("command", "shown"),
    [("episodes", "[bold]today[/bold]"), ("lessons", "`POOL = 6` → `POOL = 12`"), ("procedures", "python check.py")],
)
def test_experience_is_listed(graphmem, db, command, shown):
    done = graphmem(command, "--db", db)
    assert shown in done.out
    assert "\x1b" not in done.out
    assert [found["project"] for found in graphmem(command, "--json", "--db", db).json] == ["shop"]
    nothing = graphmem(command, "--project", "blog", "--db", db)
    assert (nothing.status, nothing.out, nothing.err[:3]) == (0, "", "No ")
