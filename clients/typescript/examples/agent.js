// An agent that remembers. It answers each line of standard input.
import { createInterface } from "node:readline";

import { connect } from "memsvc";

const memory = connect({ address: process.env.MEMSVC_SERVER, namespace: "agent" });

for await (const line of createInterface({ input: process.stdin })) {
  const said = line.trim();
  if (!said) continue;

  // Without minRelevance, unrelated memories would fill the budget.
  const prompt = [];
  for await (const recalled of memory.recall({ query: said, maxTokens: 300, minRelevance: 0.3 })) {
    prompt.push({ role: "system", content: `I remember: ${recalled.text}` });
  }
  prompt.push({ role: "user", content: said });

  const { answer, learned } = model(prompt);
  console.log(answer);

  // Only what is new goes back: storing the prompt or the answer would make memory feed on itself.
  if (learned) await memory.store({ entries: [{ text: learned, source: "user" }] });
}
memory.close();

/** Stands in for your LLM. */
function model(prompt) {
  const said = prompt.at(-1).content;
  if (!said.endsWith("?")) return { answer: "Noted.", learned: said };
  return { answer: prompt.length > 1 ? prompt[0].content : "I don't know." };
}
