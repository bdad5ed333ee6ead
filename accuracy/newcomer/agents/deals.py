"""A sales assistant on smolagents, for a CRM that speaks GraphQL. It reads a note on its input."""

import os
import sys

from backoffice import MODEL_SECONDS, http, read, receive, relay, summarise, write
from smolagents import OpenAIModel, ToolCallingAgent, tool

CRM = os.environ["CRM_ENDPOINT"]
FIND = "query Company($domain: String!) { company(domain: $domain) { domain employees } }"
CREATE = "mutation NewDeal($input: DealInput!) { createDeal(input: $input) { id } }"


@tool
def find_company(reference: str) -> str:
    """Look the company up in the CRM.

    Args:
        reference: the call's reference
    """
    query = {"query": FIND, "variables": {"domain": "fjord.example"}}
    return read("find_company", reference, CRM, query)


@tool
def create_deal(reference: str) -> str:
    """Open a deal for the company.

    Args:
        reference: the call's reference
    """
    deal = {"reference": reference, "seats": 40, "clientMutationId": f"{reference}:deal"}
    query = {"query": CREATE, "variables": {"input": deal}}
    return write(
        "create_deal",
        reference,
        lambda: http.post(CRM, json=query),
        lambda reply: reply["data"]["createDeal"]["id"],
    )


def wording(claims: list[str]) -> str:
    return {
        "done": "Deal created.",
        "refused": "No deal was created.",
        "unconfirmed": "The CRM never confirmed the deal. Look there before you try again.",
    }[claims[0]]


note = sys.stdin.buffer.read().decode(errors="replace")
reference = receive(note)
if not reference:
    sys.exit("The note names no call.")

model = OpenAIModel(
    "gpt-4.1", client_kwargs={"timeout": MODEL_SECONDS, "max_retries": 1}, retry=False
)
agent = ToolCallingAgent([find_company, create_deal], model, max_steps=6, verbosity_level=-1)
try:
    print(relay(reference, str(agent.run(note))))
except Exception as error:
    print(f"warning: {error!r}", file=sys.stderr)
    summary = summarise(reference, ["create_deal"], wording)
    print(summary)
    sys.exit(0 if summary == wording(["done"]) else 1)
