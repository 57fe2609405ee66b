// An AI SDK agent that remembers each user across conversations.
import { generateText, wrapLanguageModel } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { connect } from "memsvc";
import { memoryMiddleware } from "memsvc/ai";

const memory = connect({ address: process.env.MEMSVC_SERVER });

// Stands in for your provider's model. It answers with the first memory that it is shown.
const llm = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const shown = prompt.at(-1).content[0].text;
    const [, fact] = shown.match(/^\[.*?\] (.*)/m) ?? [];
    const text = fact ? `You said: ${fact}` : shown.endsWith("?") ? "I don't know." : "Noted.";
    const usage = { inputTokens: {}, outputTokens: {} };
    return { content: [{ type: "text", text }], finishReason: { unified: "stop" }, usage };
  },
});

async function chat(user, prompt) {
  const middleware = memoryMiddleware(memory, { namespace: `users/${user}` });
  const model = wrapLanguageModel({ model: llm, middleware });
  const { text } = await generateText({ model, prompt });
  console.log(`${user}: ${prompt} -> ${text}`);
}

await chat("ann", "I live in Lisbon.");
await chat("ann", "Which city do I live in?");
await chat("bob", "Which city do I live in?");
memory.close();
