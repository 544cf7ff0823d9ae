// One visitor's story with the bundled ResNet-20. The tests run in order and share its keys.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { blindsight, decryptFile, ROOT, SAMPLE, scratch, Server } from "./support/blindsight.js";
import { oddPicture, rotatedPhoto } from "./support/pictures.js";
import { launchBrowser, until, Visitor } from "./support/visitor.js";
import { KEY_PART, SUBMISSION, Wire } from "./support/wire.js";

/** The secret key file is an envelope's header, then the seed that is the whole secret. */
const SEED = [96, 96 + 32];

const browser = await launchBrowser();
const server = await new Server().start();
const wire = await new Wire().open(server.origin);
const visitor = await Visitor.arrive(browser);
after(() => Promise.all([browser.close(), wire.close(), server.stop()]));

await visitor.context.addInitScript(() => {
  const { postMessage } = Worker.prototype;
  Worker.prototype.postMessage = function (/** @type {[{ name?: string }]} */ ...message) {
    if (message[0].name === "decrypt") Object.assign(window, { decryptedAt: Date.now() });
    Reflect.apply(postMessage, this, message);
  };
});

/** Checks that every request had its answer before decryption began, and that none comes later. */
async function expectSilenceSinceDecryption() {
  await sleep(2000);
  const decryptedAt = Number(await visitor.page.evaluate("decryptedAt"));
  assert(decryptedAt > 0);
  assert.deepEqual(
    wire.exchanges.filter(({ lastActive }) => lastActive > decryptedAt).map(({ line }) => line),
    [],
  );
}

/** The requests to the API since some point, without ids and with a run of polls as one. */
function callsSince(/** @type {number} */ start) {
  const lines = wire.exchanges
    .slice(start)
    .map(({ line }) => line.replace(/jobs\/[^/?]+/, "jobs/ID"));
  return lines
    .filter((line) => line.includes(" /v2/"))
    .filter((line, at, all) => line !== all[at - 1]);
}

test("a first visit makes keys and gets the command line's answer", async () => {
  await visitor.open(wire.origin);
  await visitor.expectAccessible();
  await visitor.choose(SAMPLE);
  const answer = await visitor.answer();
  await expectSilenceSinceDecryption();
  await visitor.expectAccessible();

  const key = await visitor.download(() => visitor.press("Export"));
  const result = await visitor.download(() => visitor.press("Save output.enc"));
  const { top } = await decryptFile(key, result);
  assert.deepEqual(
    answer.map(({ label }) => label),
    top.map(({ label }) => label),
  );

  assert.equal(answer[0]?.label, "ship");

  // The probabilities agree with a run that involves neither the browser nor a key.
  const model = join(ROOT, "models/resnet20_calibrated.onnx");
  await blindsight("simulate", "-m", model, "-i", SAMPLE, "-o", scratch("clear.npy"));
  const clear = new Float64Array(
    new Uint8Array(readFileSync(scratch("clear.npy")).subarray(-10 * 8)).buffer,
  );
  answer.forEach(({ probability }, rank) => {
    assert(Math.abs(probability - Number(clear[Number(top[rank]?.index)])) < 0.05);
  });
});

test("neither the secret key nor the pixels were sent, and nothing went elsewhere", async () => {
  const key = readFileSync(await visitor.download(() => visitor.press("Export")));
  const input = readFileSync(await visitor.download(() => visitor.press("Save input.enc")));
  assert(wire.carried(input.subarray(1000, 1032)), "the search finds what was sent");

  const row = (await visitor.crop()).subarray(16 * 32 * 4, 17 * 32 * 4);
  const red = row.filter((_, at) => at % 4 === 0);
  const secrets = {
    seed: key.subarray(...SEED),
    file: readFileSync(SAMPLE).subarray(200, 264),
    rgba: row,
    rgb: row.filter((_, at) => at % 4 < 3),
    red,
    floats: new Uint8Array(Float32Array.from(red, (pixel) => pixel / 255).buffer),
  };
  for (const [name, bytes] of Object.entries(secrets)) assert(!wire.carried(bytes), name);
  assert.deepEqual(
    visitor.requested.filter((url) => new URL(url).origin !== wire.origin),
    [],
  );
});

test("a second visit sends no key, and its job outlives a reload and a restart", async () => {
  wire.exchanges = [];
  await visitor.open(wire.origin);
  await visitor.choose(await rotatedPhoto());
  await until(() => wire.exchanges.some(({ line }) => line.startsWith("GET /v2/jobs/")));
  await server.stop();
  await server.start();
  await visitor.page.reload();
  await visitor.page.getByRole("progressbar", { name: "The server computes" }).waitFor();
  await visitor.expectAccessible();

  assert.equal((await visitor.answer())[0]?.label, "ship");
  assert.deepEqual(
    wire.exchanges.filter(({ line }) => KEY_PART.test(line)),
    [],
  );
  assert.equal(wire.exchanges.filter(({ line }) => SUBMISSION.test(line)).length, 1);
  await expectSilenceSinceDecryption();
});

test("a flagged result is explained in place of a class, with the usual traffic", async () => {
  const start = wire.exchanges.length;
  await visitor.choose(await oddPicture());
  await visitor.expect("flagged");
  assert.match(await visitor.page.locator("#answer").innerText(), /No reliable answer/);
  assert.equal(await visitor.page.locator("#classes li").count(), 0);
  await expectSilenceSinceDecryption();
  await visitor.expectAccessible();
  assert.deepEqual(callsSince(start), [
    "GET /v2/models/resnet20/keyparams",
    "GET /v2/keys",
    "POST /v2/models/resnet20/jobs",
    "GET /v2/jobs/ID?wait=0.25",
    "GET /v2/jobs/ID/result",
    "DELETE /v2/jobs/ID",
  ]);
});

test("cancelling removes the job from the server, and a reload does not bring it back", async () => {
  wire.exchanges = [];
  await visitor.press("Try a sample");
  await until(() => wire.exchanges.some(({ line }) => line.startsWith("GET /v2/jobs/")));
  await visitor.press("Cancel");
  await until(() => wire.accepted(/^DELETE \/v2\/jobs\//).length);
  await visitor.page.reload();
  await visitor.expect("idle");
  assert.deepEqual(wire.accepted(/result$/), []);
});

test("forgetting the key erases it here and on the server", async () => {
  await visitor.press("Forget");
  await visitor.expectAccessible();
  await visitor.press("Forget it");
  await visitor.page.getByText("Forgotten, here and on the server.").waitFor();
  const headers = { "Key-Set-Token": wire.token() };
  assert.equal((await fetch(`${server.origin}/v2/keys`, { headers })).status, 401);
  await visitor.open(wire.origin);
  assert.match(await visitor.page.locator("#key-status").innerText(), /none yet/);
});
