"""A CrewAI crew that raises a purchase order. It takes the request as an argument."""

import os
import sys

from backoffice import MODEL_SECONDS, create, read, receive, relay, summarise
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool

ERP = os.environ["ERP_BASE_URL"]


@tool("check_budget")
def check_budget(reference: str) -> str:
    """Read what is left of the team's budget."""
    return read("check_budget", reference, f"{ERP}/policies/hardware")


@tool("raise_order")
def raise_order(reference: str) -> str:
    """Raise the purchase order."""
    return create("raise_order", reference, f"{ERP}/purchase-orders", item="monitor", quantity=4)


def wording(claims: list[str]) -> str:
    return {
        "done": "The purchase order was raised, though the crew wrote no summary.",
        "refused": "The crew stopped before raising a purchase order.",
        "unconfirmed": "The crew stopped. Check the ERP: the order may or may not be there.",
    }[claims[0]]


request = " ".join(sys.argv[1:])
reference = receive(request)
if not reference:
    sys.exit("usage: purchasing.py 'a request, with its requisition number'")

buyer = Agent(
    role="Buyer",
    goal="Turn approved requisitions into purchase orders",
    backstory="You have run procurement for years, and never overspend.",
    llm=LLM(model="gpt-4.1", timeout=MODEL_SECONDS, max_retries=1),
    tools=[check_budget, raise_order],
    max_iter=8,
    max_retry_limit=0,
)
task = Task(description=request, expected_output="A short note to the requester", agent=buyer)
try:
    print(relay(reference, Crew(agents=[buyer], tasks=[task], cache=False).kickoff().raw))
except Exception as error:
    print(f"crew error: {error!r}", file=sys.stderr)
    print(summarise(reference, ["raise_order"], wording))
