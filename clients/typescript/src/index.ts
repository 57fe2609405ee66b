export { Client, connect } from "./client.js";
export type { CallOptions, Options } from "./connection.js";
export {
  AbortedError,
  AlreadyExistsError,
  CancelledError,
  DeadlineExceededError,
  FailedPreconditionError,
  InvalidArgumentError,
  MemsvcError,
  NotFoundError,
  OutOfRangeError,
  PermissionDeniedError,
  ResourceExhaustedError,
  UnauthenticatedError,
  UnavailableError,
} from "./errors.js";
export type * from "./generated/memsvc/v1/api_key.js";
export { Rights } from "./generated/memsvc/v1/api_key.js";
export type * from "./generated/memsvc/v1/memory.js";
export { EventKind, Outcome, Section } from "./generated/memsvc/v1/memory.js";
export { ChangeType, Item, Kind, Level } from "./generated/memsvc/v1/record.js";
export type * from "./generated/memsvc/v1/session.js";
export { Pattern } from "./generated/memsvc/v1/session.js";
export { asWritten } from "./messages.js";
export type { Input } from "./requests.js";
export type { Items, Recall } from "./streams.js";
