// The server's REST API (docs/rest.md). Every request to the server is made here.

import { BlindsightError } from "./error.js";

/** @import { Run } from "./run.js" */
/** @import { Bytes, KeyParams } from "./types.js" */

/** @typedef {{ token: string, missing: number[] }} KeySet */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {"queued" | "running" | "succeeded" | "failed"} state
 * @property {number | null} place
 * @property {number} progress
 * @property {number | null} estimate_seconds
 * @property {number | null} evaluate_seconds
 * @property {string | null} error
 */

/**
 * @typedef {object} Call
 * @property {Run} [run] Without one, the request is tried once and not counted.
 * @property {string} [token]
 * @property {Record<string, string>} [headers]
 * @property {Bytes} [body]
 * @property {RequestCache} [cache]
 * @property {"keys" | "input"} [sends] The account for the request's body.
 * @property {"result"} [receives] The account for the response's body.
 */

/** Pauses between attempts. Their sum outlasts a restart of the server. */
const RETRY_SECONDS = [0.25, 0.5, 1, 2, 4, 4, 4, 4];
/** A server that asks for a longer pause, as for a daily quota, has its message shown at once. */
const LONGEST_RETRY_SECONDS = 30;
const BUSY_STATUSES = [408, 429, 502, 503, 504];
/** A request counts as stalled after this long, plus the time its body needs on a very slow line. */
const STALL_SECONDS = 120;
const SLOWEST_BYTES_PER_SECOND = 10_000;
/** Short enough for a smooth progress bar. The server answers at once when the job ends. */
const POLL_SECONDS = 0.25;

export class Rest {
  #base;
  #apiToken;

  /**
   * @param {URL} base The server's address, ending in a slash.
   * @param {string} [apiToken]
   */
  constructor(base, apiToken) {
    this.#base = base;
    this.#apiToken = apiToken?.trim();
    if (/[^!-~]/.test(this.#apiToken ?? "")) {
      throw new BlindsightError("access", "This is not an API token, which is one word.");
    }
  }

  /** @returns {Promise<string[]>} */
  async modelNames() {
    /** @type {{ models: { name: string }[] }} */
    const { models } = await this.#json("GET", "models", {});
    return models.map(({ name }) => name);
  }

  /**
   * @param {string} model
   * @param {Run} [run]
   * @returns {Promise<KeyParams>}
   */
  keyParams(model, run) {
    return this.#json("GET", `models/${encodeURIComponent(model)}/keyparams`, { run });
  }

  /**
   * @param {string} model
   * @param {import("./types.js").PublicFile} file
   */
  publishedFile(model, { blake3 }) {
    const path = `models/${encodeURIComponent(model)}/published/${encodeURIComponent(blake3)}`;
    return this.#send("GET", path, { cache: "default" });
  }

  /**
   * @param {string} profile
   * @param {Run} run
   * @returns {Promise<KeySet>}
   */
  createKeySet(profile, run) {
    const body = new TextEncoder().encode(JSON.stringify({ profile }));
    const headers = { "Content-Type": "application/json" };
    return this.#json("POST", "keys", { run, body, headers });
  }

  /**
   * @param {string} token
   * @param {Run} run
   * @returns {Promise<KeySet>}
   */
  async keySet(token, run) {
    return { ...(await this.#json("GET", "keys", { run, token })), token };
  }

  /**
   * @param {string} token
   * @param {number} part
   * @param {Bytes} body
   * @param {Run} run
   */
  async putKeyPart(token, part, body, run) {
    await this.#send("PUT", `keys/parts/${part}`, { run, token, body, sends: "keys" });
  }

  /** @param {string} token */
  async deleteKeySet(token) {
    await this.#send("DELETE", "keys", { token });
  }

  /**
   * @param {string} token
   * @param {string} model
   * @param {Bytes} body
   * @param {string} idempotencyKey
   * @param {Run} run
   * @returns {Promise<Job>}
   */
  submit(token, model, body, idempotencyKey, run) {
    const headers = { "Idempotency-Key": idempotencyKey };
    const path = `models/${encodeURIComponent(model)}/jobs`;
    return this.#json("POST", path, { run, token, body, headers, sends: "input" });
  }

  /**
   * @param {string} token
   * @param {string} id
   * @param {Run} run
   * @returns {Promise<Job>}
   */
  job(token, id, run) {
    return this.#json("GET", `${jobPath(id)}?wait=${POLL_SECONDS}`, { run, token });
  }

  /**
   * @param {string} token
   * @param {string} id
   * @param {Run} run
   */
  result(token, id, run) {
    return this.#send("GET", `${jobPath(id)}/result`, { run, token, receives: "result" });
  }

  /**
   * @param {string} token
   * @param {string} id
   */
  async deleteJob(token, id) {
    await this.#send("DELETE", jobPath(id), { token });
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {Call} call
   */
  async #json(method, path, call) {
    const answer = parseJson(await this.#send(method, path, call));
    if (answer === undefined) throw this.#strangeAnswer();
    return answer;
  }

  /**
   * Makes a request, and repeats it while the server is unreachable or busy.
   * @param {string} method
   * @param {string} path
   * @param {Call} call
   * @returns {Promise<Bytes>} The body of a successful response.
   */
  async #send(method, path, call) {
    const { run } = call;
    for (let attempt = 0; ; attempt++) {
      const reply = await this.#fetch(method, path, call);
      if (reply?.response.ok) return reply.body;

      const pause = RETRY_SECONDS[attempt];
      const mayPass = !reply || BUSY_STATUSES.includes(reply.response.status);
      const asked = Number(reply?.response.headers.get("Retry-After")) || 0;
      if (!run || !mayPass || pause === undefined || asked > LONGEST_RETRY_SECONDS) {
        throw reply ? this.#refusal(reply.response, reply.body) : this.#unreachable();
      }
      run.reportRetry(reply ? "busy" : "unreachable");
      await sleep(Math.max(pause, asked), run.signal);
    }
  }

  /**
   * One attempt.
   * @param {string} method
   * @param {string} path
   * @param {Call} call
   * @returns {Promise<{ response: Response, body: Bytes } | undefined>} Nothing if the connection failed.
   */
  async #fetch(method, path, { run, token, headers, body, sends, receives, cache = "no-store" }) {
    const size = body?.length ?? 0;
    const stalled = AbortSignal.timeout(
      1000 * Math.ceil(STALL_SECONDS + size / SLOWEST_BYTES_PER_SECOND),
    );
    try {
      const response = await fetch(new URL(`v2/${path}`, this.#base), {
        method,
        // With developer tools attached, Chromium copies and encodes a typed array but not a Blob.
        body: body && new Blob([body]),
        headers: {
          ...(this.#apiToken && { Authorization: `Bearer ${this.#apiToken}` }),
          ...(token && { "Key-Set-Token": token }),
          ...(body && { "Content-Type": "application/octet-stream" }),
          ...headers,
        },
        cache,
        signal: run ? AbortSignal.any([run.signal, stalled]) : stalled,
      });
      const answer = new Uint8Array(await response.arrayBuffer());
      if (run) {
        run.traffic.requests++;
        run.traffic[sends ?? "other"] += size;
        run.traffic[receives ?? "other"] += answer.length;
      }
      return { response, body: answer };
    } catch {
      run?.signal.throwIfAborted();
      return undefined;
    }
  }

  /**
   * @param {Response} response
   * @param {Bytes} body
   */
  #refusal({ status, headers }, body) {
    const message = parseJson(body)?.error;
    if (typeof message !== "string") return this.#strangeAnswer(status);
    // It gets no status, since callers take a 401 to mean that their key set is gone.
    if (headers.get("WWW-Authenticate") === "Bearer") return new BlindsightError("access", message);
    // An outage behind the server passes, as a lost connection does, and the job is still there.
    return new BlindsightError(status === 503 ? "network" : "server", message, { status });
  }

  /** @param {number} [status] */
  #strangeAnswer(status) {
    const detail = status ? ` (HTTP ${status})` : "";
    const message = `The address ${this.#base} does not answer as a Blindsight server${detail}. Check the address, or try again later.`;
    return new BlindsightError("server", message, { status });
  }

  #unreachable() {
    const remedy =
      this.#base.origin === location.origin
        ? "Check your connection and that the server is running."
        : `Check your connection, and that the server is running with --allow-origin ${location.origin}.`;
    return new BlindsightError(
      "network",
      `The server at ${this.#base.host} cannot be reached. ${remedy}`,
    );
  }
}

/** @param {string} id */
function jobPath(id) {
  return `jobs/${encodeURIComponent(id)}`;
}

/** @param {Bytes} bytes */
function parseJson(bytes) {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    return undefined;
  }
}

/**
 * @param {number} seconds
 * @param {AbortSignal} signal Ends the sleep early, with its reason.
 */
async function sleep(seconds, signal) {
  const over = AbortSignal.any([signal, AbortSignal.timeout(seconds * 1000)]);
  if (!over.aborted) await new Promise((resolve) => over.addEventListener("abort", resolve));
  signal.throwIfAborted();
}
