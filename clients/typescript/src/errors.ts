/** Every failure of a call. The message names the cause and, if there is one, a remedy. */
export class MemsvcError extends Error {
  override readonly name: string = this.constructor.name;
  /** The name of the gRPC status. */
  readonly code: string = "INTERNAL";
}

/** A bad value, or one past a limit. Nothing was written. */
export class InvalidArgumentError extends MemsvcError {
  override readonly code = "INVALID_ARGUMENT";
}

/** The memory or session does not exist. */
export class NotFoundError extends MemsvcError {
  override readonly code = "NOT_FOUND";
}

/** The session to create exists, with other settings. */
export class AlreadyExistsError extends MemsvcError {
  override readonly code = "ALREADY_EXISTS";
}

/** Somebody else changed it first. Read it again, then retry. */
export class AbortedError extends MemsvcError {
  override readonly code = "ABORTED";
}

/** The request is sound, but the store or the memory is in no state to take it. */
export class FailedPreconditionError extends MemsvcError {
  override readonly code = "FAILED_PRECONDITION";
}

/** The change log no longer reaches back to where a watch would go on. */
export class OutOfRangeError extends MemsvcError {
  override readonly code = "OUT_OF_RANGE";
}

/** The API key is missing, unknown or revoked. */
export class UnauthenticatedError extends MemsvcError {
  override readonly code = "UNAUTHENTICATED";
}

/** The key lacks the right or the namespace. */
export class PermissionDeniedError extends MemsvcError {
  override readonly code = "PERMISSION_DENIED";
}

/** The store is full, or the server has too many calls at once. */
export class ResourceExhaustedError extends MemsvcError {
  override readonly code = "RESOURCE_EXHAUSTED";
}

/** The server, the store or a model cannot be reached. */
export class UnavailableError extends MemsvcError {
  override readonly code = "UNAVAILABLE";
}

/** The call ran out of time. A write may still have happened. */
export class DeadlineExceededError extends MemsvcError {
  override readonly code = "DEADLINE_EXCEEDED";
}

/** The call's signal was aborted, and its reason is the `cause`. A write may still have happened. */
export class CancelledError extends MemsvcError {
  override readonly code = "CANCELLED";
}

const BY_CODE: Record<string, typeof MemsvcError | undefined> = {
  INVALID_ARGUMENT: InvalidArgumentError,
  NOT_FOUND: NotFoundError,
  ALREADY_EXISTS: AlreadyExistsError,
  ABORTED: AbortedError,
  FAILED_PRECONDITION: FailedPreconditionError,
  OUT_OF_RANGE: OutOfRangeError,
  UNAUTHENTICATED: UnauthenticatedError,
  PERMISSION_DENIED: PermissionDeniedError,
  RESOURCE_EXHAUSTED: ResourceExhaustedError,
  UNAVAILABLE: UnavailableError,
  DEADLINE_EXCEEDED: DeadlineExceededError,
  CANCELLED: CancelledError,
};

/** The error for the name of a gRPC status. */
export function fromCode(code: string, message: string, options?: ErrorOptions): MemsvcError {
  return new (BY_CODE[code] ?? MemsvcError)(message, options);
}
