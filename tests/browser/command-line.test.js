// Keys and ciphertexts cross between the browser and the command line, through the JavaScript API.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { blindsight, decryptFile, scratch, Server } from "./support/blindsight.js";
import { calibrateColours, NAME, swatch } from "./support/colours.js";
import { launchBrowser, Visitor } from "./support/visitor.js";

/** @import { Client } from "../../web/site/client/index.js" */

const colours = await calibrateColours();
const browser = await launchBrowser();
const server = await new Server().start(colours.folder);
after(() => Promise.all([browser.close(), server.stop()]));

/** The model gives 6 times the mean of each channel. */
const picture = await swatch("#3399ff");
const EXPECTED = [1.2, 3.6, 6];
writeFileSync(scratch(picture.name), picture.buffer);

/** @param {number[] | undefined} values */
function expectScores(values) {
  assert.equal(values?.length, EXPECTED.length);
  assert(
    EXPECTED.every((score, at) => Math.abs(score - Number(values[at])) < 0.05),
    `${values}`,
  );
}

/** A visitor in whose tab a client is open, as it would be in someone else's page. */
async function arrive() {
  const visitor = await Visitor.arrive(browser);
  await visitor.open(server.origin);
  const api = await visitor.page.evaluateHandle(async (name) => {
    const library = await import(`${location.origin}/client/index.js`);
    /** @type {Client} */
    const client = await library.Client.open(location.origin);
    const save = (/** @type {BlobPart} */ part, /** @type {string} */ download) =>
      Object.assign(document.createElement("a"), {
        href: URL.createObjectURL(new Blob([part])),
        download,
      }).click();
    return { client, model: await client.model(name), save };
  }, NAME);

  /** @param {string} path */
  const decrypt = (path) =>
    api.evaluate(
      ({ client, model }, bytes) => client.decrypt(model, new Blob([new Uint8Array(bytes)])),
      [...readFileSync(path)],
    );
  const exportEvaluationKey = () =>
    visitor.download(() =>
      api.evaluate(async ({ client, model, save }) =>
        save(await client.exportEvaluationKey(model), "browser.pub"),
      ),
    );
  return { visitor, api, decrypt, exportEvaluationKey };
}

test("the browser's key and input work on the command line", async () => {
  const { visitor, api, decrypt, exportEvaluationKey } = await arrive();
  const input = await visitor.download(() =>
    api.evaluate(
      async ({ client, model, save }, bytes) => {
        const { encryptedInput } = await client.encrypt(model, new Blob([new Uint8Array(bytes)]));
        save(encryptedInput, "browser.enc");
      },
      [...picture.buffer],
    ),
  );
  const key = await visitor.download(() =>
    api.evaluate(async ({ client, model, save }) =>
      save(await client.exportKey(model), "browser.key"),
    ),
  );
  const result = scratch("browser-result.enc");
  await blindsight(
    "inference",
    "-m",
    colours.model,
    "-k",
    await exportEvaluationKey(),
    "-i",
    input,
    "-o",
    result,
  );

  const { values } = await decryptFile(key, result);
  expectScores(values);
  assert.deepEqual((await decrypt(result))[0]?.values, values);
});

test("the command line's key and input work in the browser", async () => {
  const [key, input, result] = [scratch("KEY"), scratch("input.enc"), scratch("output.enc")];
  await blindsight("keygen", "-i", colours.keyParams, "-o", key);
  await blindsight("encrypt", "-k", key, "-i", scratch(picture.name), "-o", input);
  await blindsight("inference", "-m", colours.model, "-k", `${key}.pub`, "-i", input, "-o", result);

  const { visitor, decrypt, exportEvaluationKey } = await arrive();
  assert.match(await visitor.importKey(input), /an encrypted input/);
  assert.match(await visitor.importKey(`${key}.pub`), /an evaluation key/);
  assert.match(await visitor.importKey(key), /^Imported/);
  assert.match(await visitor.importKey(scratch("browser.key")), /already holds another key/);

  expectScores((await decrypt(result))[0]?.values);
  await assert.rejects(decrypt(scratch("browser-result.enc")), /another key/);

  const digest = (/** @type {string} */ path) =>
    createHash("sha256").update(readFileSync(path)).digest("hex");
  assert.equal(digest(await exportEvaluationKey()), digest(`${key}.pub`));
});

test("numbers are checked before they are encrypted", async () => {
  const { api } = await arrive();
  const encrypt = (/** @type {number} */ value) =>
    api.evaluate(async ({ client, model }, value) => {
      const sealed = await client.encrypt(model, new Float32Array(3 * 16 * 16).fill(value));
      return sealed.encryptedInput.length;
    }, value);
  assert((await encrypt(0.5)) > 0);
  await assert.rejects(encrypt(255), /outside the calibrated range/);
  await assert.rejects(encrypt(NaN), /NaN/);
});
