// Runs the turns that the tests name in the AI SDK, with a scripted model, and prints what happened.
import { readFileSync } from "node:fs";

import * as ai from "ai";
import * as mocks from "ai/test";
import { connect, UnavailableError } from "memsvc";
import { markSpeakers, type MemoryOptions, memoryMiddleware } from "memsvc/ai";

interface Turn {
  say: ai.UserContent;
  /** One for each step. All but the last also call a tool. `ECHO` repeats the last user message. */
  replies: string[];
  /** Why the last step ends. */
  finish?: "error" | "tool-calls";
  /** Starts a new conversation. */
  fresh?: boolean;
  /** Keeps only so many messages of the history. */
  keep?: number;
  /** Adds a summary of the SDK's to the history. */
  summary?: string;
  /** Every `Remember` fails during this turn. */
  down?: boolean;
}

const job = JSON.parse(readFileSync(0, "utf8"));
const client = connect({ address: job.address, apiKey: job.key });
const remember = client.remember.bind(client);
const usage = { inputTokens: {}, outputTokens: {} };
const look = ai.tool({
  inputSchema: ai.jsonSchema({ type: "object" }),
  execute: async () => "The tool found a purple giraffe",
});

const warnings: string[] = [];
console.warn = (warning) => warnings.push(warning);

/** A model of the newest specification that this release has. */
function scripted(turn: Turn, prompts: unknown[]): mocks.MockLanguageModelV3 {
  const step = ({ prompt }: any) => {
    const at = prompts.push(structuredClone(prompt)) - 1;
    const asked = prompt.filter((each: any) => each.role === "user").at(-1);
    const text = turn.replies[at].replace("ECHO", () => asked.content[0].text);
    const unified = at < turn.replies.length - 1 ? "tool-calls" : (turn.finish ?? "stop");
    const call = { type: "tool-call", toolCallId: `call-${at}`, toolName: "look", input: "{}" };
    return { text, calls: unified === "tool-calls" ? [call] : [], finishReason: { unified } };
  };
  const Model = (mocks as any).MockLanguageModelV4 ?? mocks.MockLanguageModelV3;
  return new Model({
    async doGenerate(params: unknown) {
      const { text, calls, finishReason } = step(params);
      const thought = { type: "reasoning", text: "Thinking of green elephants" };
      const content = [thought, { type: "text", text }, ...calls];
      return { content, finishReason, usage, warnings: [] };
    },
    async doStream(params: unknown) {
      const { text, calls, finishReason } = step(params);
      const block = (kind: string, words: string) => [
        { type: `${kind}-start`, id: kind },
        ...words.split(/(?= )/).map((delta) => ({ type: `${kind}-delta`, id: kind, delta })),
        { type: `${kind}-end`, id: kind },
      ];
      const chunks = [
        ...block("reasoning", "Thinking of green elephants"),
        ...block("text", text),
        ...calls,
        { type: "finish", finishReason, usage },
      ];
      return { stream: ai.simulateReadableStream({ chunks }) };
    },
  });
}

/** A tool that calls others, and describes them in a message with the user's role. */
function withToolCaller(catalog: string) {
  const experimental_toolCaller = {
    type: "local",
    bind: () => look,
    prepareModelMessage: () => catalog,
  };
  const tools = { look, inner: look, code: { ...look, experimental_toolCaller } };
  return { tools, experimental_toolCallers: { inner: ["code"] } };
}

function middlewareOf(options: MemoryOptions) {
  const stop = (error: Error) => Promise.reject(error);
  return memoryMiddleware(client, job.strict ? { ...options, onError: stop } : options);
}

async function answer(call: Parameters<typeof ai.streamText>[0]) {
  if (job.part === "generate") {
    const { text, response } = await ai.generateText(call as never);
    return { text, added: response.messages };
  }
  const result = ai.streamText({ ...call, onError: () => {} });
  for await (const part of result.fullStream) {
    if (part.type === "error") throw part.error;
    if (part.type === "abort") throw call.abortSignal?.reason;
  }
  return { text: await result.text, added: (await result.response).messages };
}

const seen = { prompts: [] as unknown[], texts: [] as string[], warnings, error: "" };
let history: ai.ModelMessage[] = [];
try {
  const middleware = job.middleware.map(middlewareOf);
  for (const turn of job.turns as Turn[]) {
    const prompts: unknown[] = [];
    seen.prompts.push(prompts);
    client.remember = (request, options) =>
      turn.down || (job.refused && JSON.stringify(request).includes(job.refused))
        ? Promise.reject(new UnavailableError("down"))
        : remember(request, options);
    history = history.slice(0, turn.fresh ? 0 : turn.keep);
    if (turn.summary) history.push((ai as any).createSummaryMessage(turn.summary));
    history.push({ role: "user", content: turn.say });
    const { text, added } = await answer({
      model: ai.wrapLanguageModel({ model: scripted(turn, prompts), middleware }),
      system: "You are a blue whale",
      messages: history,
      tools: { look },
      prepareStep: ({ messages }) => (job.marks ? { messages: markSpeakers(messages) } : {}),
      ...(job.catalog && withToolCaller(job.catalog)),
      stopWhen: ai.stepCountIs(turn.replies.length),
      abortSignal: job.abort_ms && AbortSignal.timeout(job.abort_ms),
    });
    seen.texts.push(text);
    history.push(...added);
  }
} catch (error) {
  seen.error = `${error}`;
}
client.close();
console.log(JSON.stringify({ ...seen, history }));
