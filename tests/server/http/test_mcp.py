import pytest

from tests.mcp.harness import TOOLS, over_http


def test_old_and_new_clients_get_the_server_s_namespace_or_the_url_s(start):
    server = start(namespace="shop")
    with over_http(server.http, mode="legacy") as old:
        assert list(old.tools()) == TOOLS
        id_ = old.store("Kiln 4 is gas-fired")
    with over_http(server.http, "namespace=shop") as new:
        assert id_ in new.call("recall", query="kiln 4")
    with over_http(server.http, "namespace=home") as other:
        assert other.total() == 0


def test_a_key_bounds_the_namespaces_of_the_url(start):
    server = start(also_read=["staff"])
    server.client("embedded", "staff").store("Kiln 4 is leaking")
    writer, reader = server.key("write", "cust/*"), server.key("read", "cust/1", "staff")
    with over_http(server.http, "namespace=cust/1", writer) as tools:
        tools.store("Kiln 4 is gas-fired")
        found, note = tools.call("recall", query="kiln 4").splitlines()
        assert found.endswith("gas-fired")
        assert note == "Not searched: this API key may not read staff."
    with over_http(server.http, "namespace=staff", writer) as tools:
        assert "PERMISSION_DENIED" in tools.refusal("recall", query="kiln 4")
    with over_http(server.http, "namespace=cust/1", reader) as tools:
        assert "leaking" in tools.call("recall", query="kiln 4")
        assert "needs write rights" in tools.refusal("store", text="The van is blue")
    assert server.metric("memsvc_calls_total", rpc="Store", protocol="mcp") == 2


@pytest.mark.parametrize(
    "query", ["namespce=a", "namespace=", "namespace=a&namespace=b", "also_read=", "namespace=%ff"]
)
def test_a_slip_in_the_url_does_not_lead_to_the_default_namespace(server, query):
    response = server.web.post(f"/mcp?{query}", json={"jsonrpc": "2.0", "id": 1, "method": "ping"})
    assert response.status_code == 400
    assert response.json()["error"]["code"] == "INVALID_ARGUMENT"
