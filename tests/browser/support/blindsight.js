// The real binary: its verbs, and its server.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** @import { AddressInfo, Server as Listener } from "node:net" */

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const SITE = join(ROOT, "web/site");
export const SAMPLE = join(ROOT, "models/sample.png");

const TARGET = process.env.CARGO_TARGET_DIR ?? "target";
const BINARY = resolve(ROOT, TARGET, process.env.BUILD_FOLDER ?? "debug", "blindsight");

const scratchFolder = mkdtempSync(join(tmpdir(), "blindsight-"));
process.on("exit", () => rmSync(scratchFolder, { recursive: true, force: true }));

/**
 * A path in a folder that goes when the process ends.
 * @param {string} name
 */
export function scratch(name) {
  return join(scratchFolder, name);
}

/**
 * Runs a verb and returns its JSON.
 * @param {string[]} words
 */
export async function blindsight(...words) {
  return JSON.parse((await promisify(execFile)(BINARY, [...words, "--json"])).stdout);
}

/**
 * Decrypts a result file on the command line, and returns its first result.
 * @param {string} key
 * @param {string} file
 * @returns {Promise<{ values: number[], top: { index: number, label: string }[] }>}
 */
export async function decryptFile(key, file) {
  const { results } = await blindsight("decrypt", "-k", key, "-i", file, "-o", scratch("out.npy"));
  return results[0];
}

/**
 * Runs a script of this folder.
 * @param {string} script
 * @param {string[]} words
 */
export function python(script, ...words) {
  const program = process.env.BLINDSIGHT_PYTHON;
  assert(
    program,
    "run this through `cargo xtask`, or name a Python with onnx in BLINDSIGHT_PYTHON",
  );
  execFileSync(program, [join(import.meta.dirname, script), ...words]);
}

/**
 * Listens on a free port of the loopback interface, and returns that port's origin.
 * @param {Listener} listener
 */
export async function listen(listener) {
  await once(listener.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${/** @type {AddressInfo} */ (listener.address()).port}`;
}

/** `blindsight serve`. It keeps its port and its data when it is stopped and started again. */
export class Server {
  origin = "";
  #address = "127.0.0.1:0";
  data = mkdtempSync(scratch("data-"));
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #process;

  /** @param {string[]} options */
  async start(...options) {
    const words = ["serve", "--json", "--listen", this.#address, "--data", this.data, ...options];
    const child = (this.#process = spawn(BINARY, words));
    process.on("exit", () => child.kill("SIGKILL"));
    const log = text(child.stderr);
    // The server prints its one line when it is ready.
    for await (const line of createInterface(child.stdout)) {
      this.origin = JSON.parse(line).url;
      this.#address = new URL(this.origin).host;
      return this;
    }
    throw new Error(`the server ended at once:\n${await log}`);
  }

  /** Stops it as a crash would. */
  async stop() {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
  }
}
