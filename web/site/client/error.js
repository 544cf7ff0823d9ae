/**
 * Whose fault a failure is: the file given (`input`), the connection (`network`), the server's
 * answer (`server`), the API token (`access`), or what this browser lacks or forbids (`browser`).
 * @typedef {"input" | "network" | "server" | "access" | "browser"} ErrorKind
 */

/** A failure whose message, fit to show as it is, gives the cause and the remedy. */
export class BlindsightError extends Error {
  name = "BlindsightError";

  /**
   * @param {ErrorKind} kind
   * @param {string} message
   * @param {{ status?: number, cause?: unknown }} [details]
   */
  constructor(kind, message, { status, cause } = {}) {
    super(message, { cause });
    this.kind = kind;
    /** The HTTP status, if the server refused a request. */
    this.status = status;
  }
}

/**
 * Whether the server refused a request with one of these statuses.
 * @param {unknown} error
 * @param {number[]} statuses
 */
export function hasStatus(error, ...statuses) {
  return error instanceof BlindsightError && statuses.includes(error.status ?? 0);
}
