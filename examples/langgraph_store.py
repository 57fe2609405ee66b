"""A LangGraph node that searches a memsvc store. Needs `memsvc[langgraph]`."""

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime

import memsvc
from memsvc.integrations.langgraph import MemsvcStore


def answer(state: MessagesState, runtime: Runtime):
    [best] = runtime.store.search(("users", "ann"), query=state["messages"][-1].content, limit=1)
    return {"messages": [("ai", best.value["text"])]}


with memsvc.open("memory", namespace="graph") as client:  # or memsvc.connect(...)
    store = MemsvcStore(client, index={"fields": ["text"]}, tenant_depth=2)
    store.put(("users", "ann"), "home", {"text": "I live in Lisbon"})
    store.put(("users", "ann"), "pet", {"text": "My cat is called Miso"})

    builder = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")
    graph = builder.compile(store=store)
    print(graph.invoke({"messages": ["Which city is my home?"]})["messages"][-1].content)
