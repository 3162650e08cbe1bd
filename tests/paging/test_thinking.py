"""A thinking block is only ever sent after the messages that it was made after."""

import pytest
from paging.chats import ASKED, SHAPES, noise

pytestmark = pytest.mark.filterwarnings("error:graphmem")


class Api:
    """Makes Anthropic's prefix check: a block follows what it followed, and blocks are left out only from the start."""

    def __init__(self):
        self.prefixes, self.kept = [], []

    def reply(self, request):
        bare, blocks = [], []
        for message in request:
            content = message["content"]
            for block in (block for block in content if isinstance(content, list) and block["type"] == "thinking"):
                assert self.prefixes[int(block["signature"])] == bare
                blocks.append(int(block["signature"]))
            bare.append(content if isinstance(content, str) else [b for b in content if b["type"] != "thinking"])
        number = len(self.prefixes)
        assert blocks == list(range(number - len(blocks), number))
        self.prefixes.append(bare)
        self.kept.append(len(blocks))
        turn = SHAPES[2]([(f"c{number}", *noise(1, number)[0])])
        turn[0]["content"][0]["signature"] = str(number)
        return turn


@pytest.mark.parametrize("passes_back", [False, True])
def test_thinking_is_dropped_at_a_batch_and_kept_between_batches(memory, passes_back):
    api, messages = Api(), [ASKED]
    for _ in range(30):
        request = memory.page(messages, 8000, "s")
        messages = (request if passes_back else messages) + api.reply(request)
    assert 0 in api.kept[10:] and max(api.kept[15:]) >= 3


@pytest.mark.parametrize("records_itself", [False, True])
@pytest.mark.parametrize(
    "budgets",
    [
        pytest.param([None] * 15 + [5000] * 8, id="paging begins late"),
        pytest.param([5000] * 14 + [6500] * 4 + [90_000] * 3 + [4000] * 2, id="the budget changes"),
    ],
)
def test_requests_that_a_replay_would_not_give(memory, budgets, records_itself):
    api, messages = Api(), [ASKED]
    for number, budget in enumerate(budgets):
        messages += api.reply(memory.page(messages, budget, "s") if budget else messages)
        if records_itself:
            memory.session("s").record(*noise(1, number)[0])
    assert any(api.kept[-4:])


def test_langchains_and_pydantic_ais_thinking_goes_only_if_it_is_claudes(memory):
    chain = pytest.importorskip("langchain_core.messages", reason="needs the test-frameworks extra")
    ai = pytest.importorskip("pydantic_ai", reason="needs the test-frameworks extra")
    for provider, stays in [("anthropic", False), ("openai", True), ("google_genai", True)]:
        linked, parts = [chain.HumanMessage("Go.")], [ai.ModelRequest([ai.UserPromptPart("Go.")])]
        for n, (tool, args, text) in enumerate(noise(12)):
            calls, source = [{"name": tool, "args": args, "id": f"c{n}"}], {"model_provider": provider}
            linked.append(
                chain.AIMessage([{"type": "reasoning", "reasoning": "Hm."}], tool_calls=calls, response_metadata=source)
            )
            linked.append(chain.ToolMessage(text, tool_call_id=f"c{n}"))
            thought = ai.ThinkingPart("Hm.", signature="x", provider_name=provider)
            parts.append(ai.ModelResponse([thought, ai.ToolCallPart(tool, args, f"c{n}")]))
            parts.append(ai.ModelRequest([ai.ToolReturnPart(tool, text, f"c{n}")]))
        assert bool(memory.page(linked, 6000)[-2].content) == stays
        assert len(memory.page(parts, 6000)[-2].parts) == 1 + stays
