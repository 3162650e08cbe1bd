import asyncio
import os
import sys

from mcp import Client, StdioServerParameters
from tools.stories import QUESTION, blames_the_port, break_the_port, fail_the_check
from watched import Agent


def serve(folder, talk, *flags):
    async def run():
        arguments = ["-m", "graphmem", "mcp", "--db", str(folder), *flags]
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            await talk(client)

    asyncio.run(run())


def test_a_client_gets_the_cause_while_others_record(memory, tmp_path):
    async def talk(client):
        listed = (await client.list_tools()).tools
        assert [tool.name for tool in listed] == memory.tools(prove=True).names
        assert all(tool.description for tool in listed)
        assert [tool.name for tool in listed if not tool.annotations.read_only_hint] == ["prove_cause"]
        assert listed[0].input_schema["required"] == ["question"]
        assert "symptom" in listed[0].input_schema["properties"]["step"]["description"]

        break_the_port(memory)
        fail_the_check(memory)
        trace, state, wrong = await asyncio.gather(
            client.call_tool("trace_cause", {"question": QUESTION}),
            client.call_tool("resource_state", {"resource": "app.env"}),
            client.call_tool("search_memory", {"question": "port", "session": "sunday"}),
        )
        assert not trace.is_error and blames_the_port(trace.content[0].text)
        assert "> PORT=9417" in state.content[0].text
        assert wrong.is_error and "'monday'" in wrong.content[0].text

        memory.forget(session="monday")
        assert (await client.call_tool("read_steps", {"step": "port"})).is_error

    serve(tmp_path / "memory", talk)


def test_flags_choose_the_scope_and_add_cypher(memory, tmp_path):
    async def talk(client):
        rows = await client.call_tool("query_graph", {"query": "MATCH (s:Step) RETURN count(*) AS steps"})
        assert '{"steps": 0}' in rows.content[0].text

    break_the_port(memory)
    serve(tmp_path / "memory", talk, "--cypher", "--scope", "other")


def test_a_client_gets_a_proof(memory, tmp_path):
    async def talk(client):
        proof = await client.call_tool("prove_cause", {"question": "why does check.sh fail?"})
        assert "Proven in" in proof.content[0].text and "+POOL=24" in proof.content[0].text

    files = {"check.sh": "grep -q =24 app.env || { echo 'error: bad pool'; exit 1; }\n", "app.env": "POOL=24\n"}
    agent = Agent(memory, tmp_path / "shop", files)
    agent.edit("app.env", "24", "2")
    agent.run("sh check.sh 2>&1 | tail -5")
    serve(tmp_path / "memory", talk)
