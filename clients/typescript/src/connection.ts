import { randomUUID } from "node:crypto";

import * as grpc from "@grpc/grpc-js";

import {
  CancelledError,
  FailedPreconditionError,
  fromCode,
  InvalidArgumentError,
} from "./errors.js";
import { type Codec, encode } from "./requests.js";

export interface Options {
  /** The server's gRPC HOST:PORT. The default is `127.0.0.1:50051`. */
  address?: string;
  /** Used for each request that names none. */
  namespace?: string;
  /** The default is the variable `MEMSVC_API_KEY`. */
  apiKey?: string;
  /** `true` trusts Node's roots, and `ca` these PEM certificates. */
  tls?: boolean | { ca: string | Uint8Array };
  /**
   * Limits each call, retries included; `Infinity` is no limit. The default is two minutes, and as
   * much again for each 256 KiB of the request.
   */
  timeoutMs?: number;
  /**
   * The same for `consolidate`, `decay`, `compact`, `export` and each message of `import`. The
   * default is an hour.
   */
  bulkTimeoutMs?: number;
}

export interface CallOptions {
  /** Cancels the call, on the server too. */
  signal?: AbortSignal;
  /** Takes the place of the client's limit. */
  timeoutMs?: number;
}

export interface Rpc<Reply> {
  service: string;
  name: string;
  requestType: Codec<object>;
  responseType: Pick<Codec<Reply>, "decode">;
}

const OPTIONS = ["address", "namespace", "apiKey", "tls", "timeoutMs", "bulkTimeoutMs"];
const CALL_OPTIONS = ["signal", "timeoutMs"];
const DEFAULT_ADDRESS = "127.0.0.1:50051";
const DEFAULT_TIMEOUT_MS = 120_000;
const BYTES_PER_TIMEOUT = 256 * 1024; // a server needs up to half of it on one core for these
const DEFAULT_BULK_TIMEOUT_MS = 3_600_000;
const BULK_RPCS = ["Consolidate", "Decay", "Compact", "Export", "Import"]; // slower as a store grows
const ENDLESS_RPC = "Watch";
const ADDRESS = /^(?:\[[\da-f:.]+\]|[\w.-]+):(\d{1,5})$/i;
const LOOPBACK = /^(?:127\.[\d.]+|0\.0\.0\.0|\[::1?\]|(?:.*\.)?localhost):/i;

// gRPC retries only while no reply has arrived, and every mutation carries a request id.
// The waits add up to 1.5 s: enough for a dropped connection, and a wrong address fails soon.
const RETRIES = {
  name: ["Memory", "Session", "ApiKey"].map((name) => ({ service: `memsvc.v1.${name}Service` })),
  retryPolicy: {
    maxAttempts: 5,
    initialBackoff: "0.1s",
    maxBackoff: "1s",
    backoffMultiplier: 2,
    retryableStatusCodes: ["UNAVAILABLE"],
  },
};
const CHANNEL_OPTIONS = {
  "grpc.service_config": JSON.stringify({ methodConfig: [RETRIES] }),
  "grpc.service_config_disable_resolution": 1,
  "grpc.per_rpc_retry_buffer_size": 8 * 1024 * 1024, // or large writes get no retry
  "grpc.retry_buffer_size": 64 * 1024 * 1024,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000, // the default grows to two minutes
  // Pings find a server that is frozen or cut off. One with gRPC's default policy hangs up at the
  // fourth ping in a row, so they are only sent during calls, and four take as long as a call may.
  "grpc.keepalive_time_ms": 30_000,
  "grpc.keepalive_timeout_ms": 10_000,
};

/** A channel that adds what every call needs: namespace, request id, key, deadline and our errors. */
export class Connection {
  readonly #address: string;
  readonly #namespace: string;
  readonly #timeoutMs?: number;
  readonly #bulkTimeoutMs: number;
  readonly #metadata: grpc.Metadata;
  readonly #channel: grpc.Client;
  readonly #watches = new Set<{ cancel(): void }>();
  #closed = false;

  constructor(options: Options) {
    checkNames(options, OPTIONS);
    this.#address = checkedAddress(options.address || DEFAULT_ADDRESS);
    this.#namespace = options.namespace ?? "";
    checkedTimeout(options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    this.#timeoutMs = options.timeoutMs;
    this.#bulkTimeoutMs = checkedTimeout(options.bulkTimeoutMs ?? DEFAULT_BULK_TIMEOUT_MS);
    this.#metadata = authorization(options.apiKey ?? process.env.MEMSVC_API_KEY ?? "");
    this.#channel = new grpc.Client(`dns:${this.#address}`, credentials(options.tls), {
      ...CHANNEL_OPTIONS,
      "grpc.enable_http_proxy": LOOPBACK.test(this.#address) ? 0 : 1,
    });
  }

  async unary<Reply>(rpc: Rpc<Reply>, request: object, options: CallOptions = {}): Promise<Reply> {
    const call = this.#prepare(rpc, request, options);
    let release = () => {};
    try {
      return await new Promise<Reply>((resolve, reject) => {
        const started = this.#channel.makeUnaryRequest(...call, (error, reply) =>
          error ? reject(error) : resolve(reply as Reply),
        );
        release = cancelOnAbort(started, options.signal);
      });
    } catch (error) {
      throw this.#translate(error, options.signal);
    } finally {
      release();
    }
  }

  async *stream<Reply>(rpc: Rpc<Reply>, request: object, options: CallOptions = {}) {
    const started = this.#channel.makeServerStreamRequest(...this.#prepare(rpc, request, options));
    started.on("error", () => {}); // a cancel comes back as an error when nobody reads any more
    const release = cancelOnAbort(started, options.signal);
    if (rpc.name === ENDLESS_RPC) this.#watches.add(started);
    try {
      yield* started as AsyncIterable<Reply>;
    } catch (error) {
      throw this.#translate(error, options.signal);
    } finally {
      release();
      started.cancel();
      this.#watches.delete(started);
    }
  }

  close(): void {
    this.#closed = true;
    for (const watch of this.#watches) watch.cancel();
    this.#channel.close();
  }

  /** The arguments of a gRPC call. */
  #prepare<Reply>(rpc: Rpc<Reply>, request: object, options: CallOptions) {
    if (this.#closed) throw new FailedPreconditionError("the client is closed");
    checkNames(options, CALL_OPTIONS);
    checkNotAborted(options.signal);
    const sent = encode(rpc.requestType, this.#complete(rpc, request));
    const usual = this.#timeoutOf(rpc, sent.length);
    return [
      `/${rpc.service}/${rpc.name}`,
      (wire: Buffer) => wire,
      (wire: Buffer) => rpc.responseType.decode(wire),
      sent,
      this.#metadata,
      { deadline: Date.now() + checkedTimeout(options.timeoutMs ?? usual) },
    ] as const;
  }

  #timeoutOf(rpc: Rpc<unknown>, bytes: number): number {
    if (rpc.name === ENDLESS_RPC) return Infinity;
    if (BULK_RPCS.includes(rpc.name)) return this.#bulkTimeoutMs;
    return this.#timeoutMs ?? Math.round(DEFAULT_TIMEOUT_MS * (1 + bytes / BYTES_PER_TIMEOUT));
  }

  #complete(rpc: Rpc<unknown>, given: object): object {
    if (typeof given !== "object") {
      throw new InvalidArgumentError(`request: must be an object with the fields of ${rpc.name}`);
    }
    const request: Record<string, unknown> = { ...given };
    const fields = rpc.requestType.fromPartial({} as never);
    const spans = rpc.name === "ListNamespaces" || request.allNamespaces || request.namespacePrefix;
    if ("namespace" in fields && !spans) {
      request.namespace ||= this.#namespace;
    }
    if ("requestId" in fields && !request.dryRun) {
      request.requestId ||= randomUUID();
    }
    return request;
  }

  #translate(error: unknown, signal?: AbortSignal): Error {
    checkNotAborted(signal);
    const { code = grpc.status.INTERNAL, details, message } = error as Partial<grpc.ServiceError>;
    const where = code === grpc.status.UNAVAILABLE ? `server ${this.#address}: ` : "";
    return fromCode(grpc.status[code], `${where}${details ?? message}`, { cause: error });
  }
}

export function checkNotAborted(signal?: AbortSignal): void {
  if (signal?.aborted) throw new CancelledError("the call was aborted", { cause: signal.reason });
}

/** Returns what stops the watch, so that a long-lived signal gathers no listeners. */
function cancelOnAbort(call: { cancel(): void }, signal?: AbortSignal): () => void {
  const cancel = () => call.cancel();
  signal?.addEventListener("abort", cancel);
  return () => signal?.removeEventListener("abort", cancel);
}

/** A misspelt option would quietly mean no TLS, the default namespace or no way to cancel. */
export function checkNames(options: unknown, known: string[]): void {
  const choices = `{ ${known.join(", ")} }`;
  if (typeof options !== "object" || options === null) {
    throw new InvalidArgumentError(`options: must be an object of ${choices}`);
  }
  // Inherited names count too, which catches a bare AbortSignal.
  for (const name in options) {
    if (!known.includes(name)) throw new InvalidArgumentError(`${name}: is none of ${choices}`);
  }
}

function checkedAddress(address: string): string {
  const port = Number(ADDRESS.exec(address)?.[1]);
  if (port > 0 && port < 65_536) return address;
  throw new InvalidArgumentError(`address: must be the gRPC HOST:PORT, such as ${DEFAULT_ADDRESS}`);
}

export function checkedTimeout(milliseconds: number): number {
  if (typeof milliseconds === "number" && milliseconds > 0) return milliseconds;
  throw new InvalidArgumentError("timeoutMs: must be a positive number, or Infinity for no limit");
}

function authorization(apiKey: string): grpc.Metadata {
  const key = apiKey.trim();
  if (!/^[!-~]*$/.test(key)) {
    throw new InvalidArgumentError("apiKey: must be a key as `memsvc keys` printed it");
  }
  const metadata = new grpc.Metadata();
  if (key) metadata.set("authorization", `Bearer ${key}`);
  return metadata;
}

function credentials(tls: Options["tls"]): grpc.ChannelCredentials {
  if (!tls) return grpc.credentials.createInsecure();
  if (tls === true) return grpc.credentials.createSsl();
  const roots = Buffer.from(tls.ca ?? "");
  if (!roots.includes("CERTIFICATE-----")) {
    throw new InvalidArgumentError("tls.ca: holds no PEM certificate; give the file's contents");
  }
  return grpc.credentials.createSsl(roots);
}
