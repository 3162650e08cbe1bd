"""A pydantic-ai agent with a memory. Run it as `python pydantic_ai_agent.py MODEL TASK`."""

import sys
from dataclasses import dataclass
from pathlib import Path

from pydantic_ai import Agent, FunctionToolset, ModelRetry
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import Model

from graphmem import Memory, Session, Tools


@dataclass
class Remembering(AbstractCapability):
    session: Session
    tools: Tools

    def get_toolset(self) -> FunctionToolset:
        return FunctionToolset(self.tools)

    async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
        if call.tool_name in self.tools.names:
            return await handler(args)
        try:
            result = await handler(args)
        except Exception as error:
            self.session.record(call.tool_name, args, error=error)
            raise
        self.session.record(call.tool_name, args, result)
        return result


def read_file(path: str) -> str:
    try:
        return Path(path).read_text()
    except OSError as error:
        raise ModelRetry(str(error)) from error


def run(model: Model | str, memory: Memory, task: str) -> str:
    session = memory.session("pydantic-ai")
    agent = Agent(model, tools=[read_file], capabilities=[Remembering(session, memory.tools())])
    session.say("user", task)
    return session.say("assistant", agent.run_sync(task).output).text


if __name__ == "__main__":
    with Memory() as memory:
        print(run(sys.argv[1], memory, sys.argv[2]))
