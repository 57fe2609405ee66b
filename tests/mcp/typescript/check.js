// Calls every tool, and prints what came back as JSON.
// Usage: node check.js 1|2 URL, or node check.js 1|2 COMMAND ARGS...; the number is the SDK's.

const [generation, target, ...args] = process.argv.slice(2);
const modules = {
  1: ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js"],
  2: ["client", "client/stdio"],
}[generation];
const { Client, StdioClientTransport, StreamableHTTPClientTransport } = Object.assign(
  {},
  ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))),
);

const client = new Client({ name: "check", version: "1" });
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args, env: process.env }),
);

async function call(tool, values) {
  const result = await client.callTool({ name: `memory_${tool}`, arguments: values });
  return (result.isError ? "error " : "") + result.content[0].text;
}

const seen = { tools: (await client.listTools()).tools.map((tool) => tool.name) };
seen.store = await call("store", { entries: [{ text: "The depot is in Tartu", key: "depot" }] });
const [, id] = seen.store.match(/id=(\w+)/);
seen.update = await call("update", { id, text: "The depot is in Pärnu" });
seen.recall = await call("recall", { query: "Where is the depot?", max_tokens: 100 });
seen.bulk = await call("forget", { all: true });
seen.forget = await call("forget", { ids: [id] });
seen.stats = await call("stats", {});
await client.close();
console.log(JSON.stringify(seen));
