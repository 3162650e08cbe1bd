"""What is done for one event: record it, read the transcript if that is due, and advise on a failure."""

from graphmem.errors import BadInput
from graphmem.formats.hosts import Hosts
from graphmem.integrations.hooks import failures
from graphmem.integrations.hooks.accounts import records_of
from graphmem.integrations.hooks.events import Event
from graphmem.integrations.hooks.marks import BEHIND, Marks
from graphmem.journal import Journal, twins
from graphmem.record import Record

SECONDS = 2.0  # the most that a hook spends on deriving, or on waiting for another process


def handle(journal: Journal, event: Event) -> str | None:
    """Returns a note for the agent, if there is one."""
    steps, marks = _record(journal, event), Marks(journal)
    if event.kind in ("reply", "pause"):
        _read_transcripts(journal, event)
    if event.kind == "reply" and marks.has(BEHIND):
        from graphmem.integrations.hooks.advice import work_off_backlog

        work_off_backlog(journal, SECONDS)
    if event.kind != "action" or not steps or event.data.get("is_interrupt"):
        return None
    step = steps[0]
    seems_failed = failures.may_have_failed(step, journal.packs)
    if not seems_failed and not (event.host == "codex" and failures.rollout_ends_in_failure(event.transcripts)):
        return None
    # First, since steps that came later but belong earlier would have the whole project linked again.
    _read_transcripts(journal, event)
    symptom = step["id"] if seems_failed else failures.latest_by_exit_code(journal, event.session)
    if not symptom or marks.has("walked", symptom):
        return None

    from graphmem.integrations.hooks.advice import advise

    return advise(journal, symptom, SECONDS)


def _record(journal: Journal, event: Event) -> list[Record]:
    if not (records := records_of(event, Hosts(journal.packs))):
        return []
    with journal.transaction():
        records = [twins.from_hook(journal, record) for record in records]
        rejected = journal.append(records, imported=True).rejected
    if rejected:
        raise BadInput(f"{event.name} was not recorded: {min(rejected.values())}")
    return records


def _read_transcripts(journal: Journal, event: Event) -> None:
    """They have what hooks miss: refused calls, the agent's words between calls, late results and exit codes."""
    from graphmem.journal.importer import Importer

    Importer(journal, cwd=event.cwd).read(event.transcripts)
