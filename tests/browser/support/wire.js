// A proxy between the browser and the server. It records every request, and can cut some.

import { createServer, request as forward } from "node:http";
import { buffer } from "node:stream/consumers";

import { listen } from "./blindsight.js";

/** @import { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http" */

/**
 * @typedef {object} Exchange
 * @property {string} line The method and the path, as in `PUT /v2/keys/parts/3`.
 * @property {IncomingHttpHeaders} headers
 * @property {Buffer} body
 * @property {number} [status] Absent if no answer came.
 * @property {number} lastActive When the request came, or later when the answer was passed on.
 */

export const KEY_PART = /^PUT \/v2\/keys\/parts\/\d+$/;
export const SUBMISSION = /^POST .*\/jobs$/;

export class Wire {
  origin = "";
  /** @type {Exchange[]} */
  exchanges = [];
  /**
   * Picks the requests whose connection breaks half way through their body.
   * @type {(line: string) => boolean}
   */
  cuts = () => false;
  #listener = createServer();

  /** @param {string} upstream The server's origin. */
  async open(upstream) {
    this.#listener.on("request", (request, response) =>
      this.#relay(upstream, request, response).catch(() => response.destroy()),
    );
    this.origin = await listen(this.#listener);
    return this;
  }

  close() {
    this.#listener.close().closeAllConnections();
  }

  /**
   * The recorded requests of one kind that the server accepted.
   * @param {RegExp} pattern
   */
  accepted(pattern) {
    return this.exchanges.filter(({ line, status = 500 }) => pattern.test(line) && status < 300);
  }

  /** The token of the key set that was used last. */
  token() {
    return String(
      this.exchanges.findLast(({ headers }) => headers["key-set-token"])?.headers["key-set-token"],
    );
  }

  /**
   * Whether some bytes were sent in any request: as they are, or in a usual text encoding.
   * @param {Uint8Array} bytes
   */
  carried(bytes) {
    const raw = Buffer.from(bytes);
    // Base64 has three alignments, and its last characters depend on what follows.
    const base64 = [0, 1, 2].flatMap((skip) =>
      /** @type {const} */ (["base64", "base64url"]).map((encoding) =>
        raw.subarray(skip).toString(encoding).slice(0, -4),
      ),
    );
    const forms = [
      raw,
      raw.toString("hex"),
      raw.toString("hex").toUpperCase(),
      raw.join(),
      ...base64,
    ];
    return this.exchanges.some(({ line, headers, body }) => {
      const head = Buffer.from(line + JSON.stringify(headers));
      return forms.some((form) => head.includes(form) || body.includes(form));
    });
  }

  /**
   * @param {string} upstream
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   */
  async #relay(upstream, request, response) {
    const { method, url, headers } = request;
    /** @type {Exchange} */
    const exchange = {
      line: `${method} ${url}`,
      headers,
      body: Buffer.alloc(0),
      lastActive: Date.now(),
    };
    this.exchanges.push(exchange);
    exchange.body = await buffer(request);

    const outgoing = forward(`${upstream}${url}`, { method, headers, agent: false });
    /** @type {IncomingMessage} */
    const answer = await new Promise((resolve, reject) => {
      outgoing.on("response", resolve).on("error", reject);
      if (!this.cuts(exchange.line)) outgoing.end(exchange.body);
      else
        outgoing.write(exchange.body.subarray(0, exchange.body.length / 2), () =>
          outgoing.destroy(),
        );
    });
    const body = await buffer(answer);
    Object.assign(exchange, { status: answer.statusCode, lastActive: Date.now() });
    response.writeHead(answer.statusCode ?? 500, answer.headers).end(body);
  }
}
