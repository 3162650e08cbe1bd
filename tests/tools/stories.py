"""A small history for the tests of the tools and of what serves them."""

QUESTION = "why does the check fail?"


def break_the_port(memory):
    """The step `port` breaks a check that passed, and `retries` is innocent."""
    monday = memory.session("monday")
    monday.say("user", "move the service to a free port", id="request")
    monday.record("write_file", {"path": "app.env", "content": "PORT=8080\nRETRIES=3\n"}, "ok", id="create")
    script = ". ./app.env\nprobe --port $PORT --retries $RETRIES\n"
    monday.record("write_file", {"path": "check.sh", "content": script}, "ok", id="script")
    monday.record("bash", {"command": "sh check.sh"}, "healthy", exit_code=0, id="pass")
    monday.record("edit_file", {"path": "app.env", "old": "PORT=8080", "new": "PORT=9417"}, "ok", id="port")
    monday.record("edit_file", {"path": "app.env", "old": "RETRIES=3", "new": "RETRIES=5"}, "ok", id="retries")


def fail_the_check(memory):
    memory.session("friday").record("bash", {"command": "sh check.sh"}, "error: port 9417 refused", 1, id="failure")


def blames_the_port(answer):
    return "\n1  port " in answer
