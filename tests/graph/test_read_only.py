import pytest

from graphmem import Memory
from graphmem.errors import BadInput
from graphmem.graph.read_only import without_file_access


@pytest.mark.parametrize(
    "query",
    [
        "COPY (MATCH (s:Step) RETURN s.id) TO '{old}'",
        "RETURN 1; /**/ copy (RETURN 1) TO '{old}'",
        "PROFILE COPY (RETURN 1) TO '{old}'",
        "EXPORT DATABASE '{new}'",
        "ATTACH '{new}' AS other (dbtype kuzu)",
        "LOAD FROM '{old}' RETURN *",
        "WITH 1 AS a LOAD WITH HEADERS (a STRING, b STRING) FROM '{old}' RETURN *",
        "WITH 1 AS `'` LIMIT 1lOaD/**/fRoM '{old}' RETURN 1 AS `'`",
        "CALL read_csv_serial('{old}') RETURN *",
        "WITH 1 AS a CALL `json_scan`('{old}') RETURN *",
        "CALL home_directory='{new}'",
    ],
)
def test_a_query_reaches_no_file(memory, tmp_path, query):
    old, new = tmp_path / "old.csv", tmp_path / "new"
    old.write_text("only,copy\n")
    with pytest.raises(BadInput, match="is not allowed"):
        memory.cypher(query.format(old=old, new=new))
    assert old.read_text() == "only,copy\n" and not new.exists()


@pytest.mark.parametrize("query", ["INSTALL json", "RETURN 1;Load Extension json", "FORCE INSTALL json", "UPDATE json"])
def test_no_extension_is_fetched(query):
    with pytest.raises(BadInput):  # asked of the check alone, so that a fault in it could download nothing
        without_file_access(query)


def test_queries_that_read_the_graph_still_run(memory):
    memory.session("s").say("user", "COPY this; LOAD FROM that")
    query = "MATCH (s:Step) WHERE s.gist = $copy RETURN count(*) AS load, range(1, 2) AS `a b`, 1.5 AS größe;"
    assert memory.cypher(query, copy="COPY this; LOAD FROM that") == [{"load": 1, "a b": [1, 2], "größe": 1.5}]
    assert {"name": "Step"} in memory.cypher("CALL show_tables() RETURN name")


@pytest.mark.parametrize("name", ["[client] shop", "a*", "it's {a,b} ?", "back\\slash [1]", "100% (é) #1 + $x^|"])
def test_a_memory_answers_under_any_folder_name(tmp_path, name):
    with Memory(tmp_path / name / "memory") as memory:
        memory.session("s").record("bash", "make", "error: no rule", 2)
        assert memory.cypher("MATCH (s:Step) RETURN s.outcome AS outcome") == [{"outcome": "failed"}]
