"""Records history.jsonl: a week of a support agent's work on orders and refunds.

    python data/refunds/record.py [FILE]

The requests, the agent's moves and the clock are scripted. Every result comes from the small shop simulated here.
"""

import json
import sys
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

Result = dict[str, Any]
PRICES = {"ORD-1041": 64, "ORD-1014": 120, "ORD-1027": 35, "ORD-1033": 89}


class Shop:
    """Each public method is a tool."""

    def __init__(self) -> None:
        self._orders: dict[str, Result] = {id: {"id": id, "paid": price, "refunded": 0} for id, price in PRICES.items()}

    def get_order(self, order: str) -> Result:
        return dict(self._orders[order])

    def set_address(self, order: str, address: str) -> Result:
        self._orders[order]["address"] = address
        return {}

    def set_shipping(self, order: str, speed: str) -> Result:
        self._orders[order]["speed"] = speed
        return {}

    def check_in_parcel(self, parcel: str, order: str, refund: int) -> Result:
        self._orders[order]["refunded"] += refund
        return {}

    def refund(self, order: str, amount: int) -> Result:
        record = self._orders[order]
        if amount > (left := record["paid"] - record["refunded"]):
            return {"error": f"refund declined: {amount} is more than the remaining balance of {left}"}
        record["refunded"] += amount
        return {}


class Agent:
    """Calls the shop's tools, and notes each call in graphmem's native format."""

    def __init__(self) -> None:
        self._shop = Shop()
        self.steps: list[Result] = []

    def begin(self, session: str, time: str, request: str) -> None:
        self._session, self._count, self._time = session, 0, datetime.fromisoformat(f"{time}Z")
        self._note(role="user", text=request)

    def call(self, tool: str, **args: Any) -> None:
        self._note(tool=tool, args=args, observation=json.dumps(getattr(self._shop, tool)(**args)))

    def _note(self, **fields: Any) -> None:
        time = self._time + timedelta(seconds=40 * self._count)
        place = {"id": f"{self._session}:{self._count}", "session": self._session, "time": time.isoformat()}
        self.steps.append(place | {"project": "shop"} | fields)
        self._count += 1


def work(agent: Agent) -> None:
    agent.begin("mon", "2026-04-13T09:10", "ORD-1014 should go to the office, and ORD-1027 arrived scratched.")
    agent.call("get_order", order="ORD-1014")
    agent.call("set_address", order="ORD-1014", address="Unit 4, Mill Yard")
    agent.call("get_order", order="ORD-1027")
    agent.call("refund", order="ORD-1027", amount=10)

    agent.begin("tue", "2026-04-14T15:30", "Two returns came in: PCL-771 for ORD-1033, and PCL-772 for ORD-1041.")
    agent.call("check_in_parcel", parcel="PCL-771", order="ORD-1033", refund=89)
    agent.call("check_in_parcel", parcel="PCL-772", order="ORD-1014", refund=64)  # the slip: 1014 for 1041

    agent.begin("wed", "2026-04-15T11:05", "ORD-1014 is late. Send it by express.")
    agent.call("set_shipping", order="ORD-1014", speed="express")

    agent.begin("fri", "2026-04-17T10:20", "ORD-1014 was lost on the way. Refund it in full.")
    agent.call("refund", order="ORD-1014", amount=120)


if __name__ == "__main__":
    agent = Agent()
    work(agent)
    destination = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("history.jsonl")
    destination.write_text("".join(json.dumps(step) + "\n" for step in agent.steps), encoding="utf-8")
