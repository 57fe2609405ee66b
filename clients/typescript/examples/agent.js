// An agent that remembers. It answers each line of standard input.
import { createInterface } from "node:readline";

import { connect } from "memsvc";

const memory = connect({ address: process.env.MEMSVC_SERVER, namespace: "agent" });

for await (const line of createInterface({ input: process.stdin })) {
  const said = line.trim();
  if (!said) continue;

  const notes = [];
  for await (const recalled of memory.recall({ query: said, maxTokens: 300 })) {
    notes.push(recalled.text);
  }

  const { answer, learned } = model(notes, said);
  console.log(answer);

  // Only what is new goes back: storing the notes or the answer would make memory feed on itself.
  if (learned) await memory.store({ entries: [{ text: learned, source: "user" }] });
}
memory.close();

/** Stands in for your LLM, whose prompt holds the notes and what the user said. */
function model(notes, said) {
  if (!said.endsWith("?")) return { answer: "Noted.", learned: said };
  return { answer: notes.length ? `I remember: ${notes[0]}` : "I don't know." };
}
