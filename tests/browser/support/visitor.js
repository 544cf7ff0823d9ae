// Headless Chromium, and what a visitor does with the page.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { scratch } from "./blindsight.js";

/** @import { Browser, BrowserContext, Page } from "playwright-core" */

/** @typedef {string | { name: string, mimeType: string, buffer: Buffer }} Upload */

/** Long enough for an inference on a slow and busy machine. */
const PATIENCE_MILLISECONDS = 120_000;

export function launchBrowser() {
  const executablePath = process.env.CHROMIUM;
  assert(executablePath, "run this through `cargo xtask`, or name a browser in CHROMIUM");
  return chromium.launch({ executablePath });
}

/**
 * Waits for something outside the page.
 * @param {() => unknown} holds
 */
export async function until(holds) {
  const deadline = Date.now() + PATIENCE_MILLISECONDS;
  while (!(await holds())) {
    assert(Date.now() < deadline, `gave up waiting for ${holds}`);
    await sleep(20);
  }
}

/** One person's browser profile, with one tab open. */
export class Visitor {
  /**
   * The address of every request, workers' included.
   * @type {string[]}
   */
  requested = [];
  /**
   * Uncaught errors and breaches of the Content-Security-Policy.
   * @type {string[]}
   */
  faults = [];

  /**
   * @param {Browser} browser
   * @param {import("playwright-core").BrowserContextOptions} [options]
   */
  static async arrive(browser, options) {
    const context = await browser.newContext(options);
    return new Visitor(context, await context.newPage());
  }

  /**
   * @param {BrowserContext} context
   * @param {Page} page
   */
  constructor(context, page) {
    this.context = context;
    this.page = page;
    context.setDefaultTimeout(PATIENCE_MILLISECONDS);
    context.on("request", (request) => this.requested.push(request.url()));
    context.on("weberror", (error) => this.faults.push(String(error.error())));
    context.on("console", (message) => {
      if (/Content.Security.Policy/.test(message.text())) this.faults.push(message.text());
    });
  }

  /**
   * Opens the page in a new tab, in place of the old one.
   * @param {string} url
   * @param {string} [state]
   */
  async open(url, state = "idle") {
    const old = this.page;
    this.page = await this.context.newPage();
    await old.close();
    await this.page.goto(url);
    await this.expect(state);
  }

  /** @param {Upload} picture */
  choose(picture) {
    return this.page.setInputFiles("input[type=file]", picture);
  }

  /** @param {string} name */
  press(name) {
    return this.page.getByRole("button", { name, exact: true }).click();
  }

  /**
   * Waits until the page has come to rest, and checks in which state.
   * @param {string} state
   */
  async expect(state) {
    const body = this.page.locator("body:not([data-state=connecting], [data-state=working])");
    assert.equal(await body.getAttribute("data-state"), state, await body.innerText());
    assert.deepEqual(this.faults, []);
  }

  /** The classes on show, best first, once they are there. */
  async answer() {
    await this.expect("done");
    const lines = await this.page.locator("#classes li").allTextContents();
    return lines.map((line) => {
      const [, label, percent] = line.match(/^(.*) ([\d.]+)%$/) ?? [];
      return { label, probability: Number(percent) / 100 };
    });
  }

  /** The message on show, once the page has given up. */
  async failure() {
    await this.expect("failed");
    return this.page.locator("#failure").innerText();
  }

  /** The RGBA pixels of "what the model sees". */
  async crop() {
    const canvas = this.page.locator("#crop-pixels");
    await canvas.waitFor();
    return Uint8Array.from(
      await canvas.evaluate((/** @type {HTMLCanvasElement} */ shown) => [
        ...(shown.getContext("2d")?.getImageData(0, 0, shown.width, shown.height).data ?? []),
      ]),
    );
  }

  /**
   * Saves the file that an action downloads, and returns its path.
   * @param {() => Promise<unknown>} action
   */
  async download(action) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), action()]);
    const path = scratch(download.suggestedFilename());
    await download.saveAs(path);
    return path;
  }

  /**
   * Imports a key, and returns what the page says to it.
   * @param {Upload} file
   */
  async importKey(file) {
    const message = this.page.locator("#key-message");
    await message.evaluate((shown) => shown.replaceChildren());
    const [chooser] = await Promise.all([
      this.page.waitForEvent("filechooser"),
      this.press("Import"),
    ]);
    await chooser.setFiles(file);
    return message.filter({ hasText: /./ }).innerText();
  }

  /** Checks the page as it stands with axe, and that it fits: narrow and dark, then wide and light. */
  async expectAccessible() {
    await this.page.evaluate(axe.source);
    for (const [width, colorScheme] of /** @type {const} */ ([
      [320, "dark"],
      [1280, "light"],
    ])) {
      await this.page.setViewportSize({ width, height: 800 });
      await this.page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
      /** @type {import("axe-core").AxeResults} */
      const { violations } = await this.page.evaluate("axe.run({ preload: false })");
      assert.deepEqual(
        violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
        [],
      );
      assert.equal(await this.page.evaluate(() => document.documentElement.scrollWidth), width);
    }
  }
}
