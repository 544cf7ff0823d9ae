// Pictures as people really hand them over. Equal crops mean equal answers, so no key is uploaded.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, beforeEach, test } from "node:test";

import sharp from "sharp";

import { SAMPLE, Server, SITE } from "./support/blindsight.js";
import { rotatedPhoto, upload } from "./support/pictures.js";
import { launchBrowser, Visitor } from "./support/visitor.js";

const browser = await launchBrowser();
const server = await new Server().start();
const visitor = await Visitor.arrive(browser);
after(() => Promise.all([browser.close(), server.stop()]));

// Left unanswered, this request holds the page just after encryption.
await visitor.context.route("**/v2/keys", () => {});
beforeEach(() => visitor.open(server.origin));

/**
 * Checks the crop on show against libvips's own reduction of a clean picture.
 * @param {import("sharp").Sharp} clean
 * @param {number} tolerance For the mean difference, out of 255.
 */
async function expectCrop(clean, tolerance) {
  const small = await clean.resize(32, 32, { kernel: "linear" }).png().toBuffer();
  const expected = await sharp(small).toColourspace("srgb").ensureAlpha().raw().toBuffer();
  const crop = await visitor.crop();
  assert.equal(crop.length, expected.length);
  const difference =
    crop.reduce((sum, value, at) => sum + Math.abs(value - Number(expected[at])), 0) / crop.length;
  assert(difference < tolerance, `the crops differ by ${difference}`);
}

test("a large photo that is rotated by EXIF", async () => {
  await visitor.choose(await rotatedPhoto());
  await expectCrop(sharp(SAMPLE), 2);
});

test("a WebP file", async () => {
  await visitor.choose(await upload("photo.webp", sharp(SAMPLE).webp({ quality: 95 })));
  await expectCrop(sharp(SAMPLE), 2);
});

test("a greyscale JPEG", async () => {
  const grey = await upload("grey.jpg", sharp(SAMPLE).toColourspace("b-w").jpeg({ quality: 95 }));
  await visitor.choose(grey);
  await expectCrop(sharp(grey.buffer), 2);
});

test("a CMYK JPEG", async () => {
  await visitor.choose(
    await upload("print.jpg", sharp(SAMPLE).toColourspace("cmyk").jpeg({ quality: 95 })),
  );
  // libvips separates for a real press, whose inks are not the ideal ones that the decoder assumes.
  await expectCrop(sharp(SAMPLE), 16);
});

test("a PNG with alpha is laid over white", async () => {
  const faint = await upload("faint.png", sharp(SAMPLE).removeAlpha().ensureAlpha(0.5).png());
  await visitor.choose(faint);
  await expectCrop(sharp(faint.buffer).flatten({ background: "white" }), 2);
});

for (const gesture of ["drop", "paste"]) {
  test(`a ${gesture} starts everything`, async () => {
    await visitor.page.evaluate(
      ({ gesture, bytes }) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], "picture.png"));
        document.dispatchEvent(
          gesture === "drop"
            ? new DragEvent("drop", { dataTransfer: data })
            : new ClipboardEvent("paste", { clipboardData: data }),
        );
      },
      { gesture, bytes: [...readFileSync(SAMPLE)] },
    );
    await expectCrop(sharp(SAMPLE), 2);
  });
}

test("the keyboard reaches the file input", async () => {
  const chooser = visitor.page.waitForEvent("filechooser");
  // Past the link to the other page, and the choice of model.
  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await visitor.page.keyboard.press(key);
  await (await chooser).setFiles(SAMPLE);
  await expectCrop(sharp(SAMPLE), 2);
});

test("a phone offers its camera", async () => {
  const phone = await Visitor.arrive(browser, { isMobile: true, hasTouch: true });
  await phone.open(server.origin);
  const [chooser] = await Promise.all([
    phone.page.waitForEvent("filechooser"),
    phone.press("Take a photo"),
  ]);
  assert.equal(await chooser.element().getAttribute("capture"), "environment");
});

test("the page's sample is the bundled model's", () => {
  assert(readFileSync(join(SITE, "sample.png")).equals(readFileSync(SAMPLE)));
});

test("a file that is no picture gets a plain message, and its name stays text", async () => {
  const name = "<img src=x>notes.png";
  await visitor.choose({ name, mimeType: "image/png", buffer: Buffer.from("Dear diary") });
  assert.match(await visitor.failure(), /^This is not a PNG, JPEG or WebP picture/);
  assert.equal(await visitor.page.locator("#file-name").innerText(), name);
  await visitor.expectAccessible();

  const photo = await upload("cut.jpg", sharp(SAMPLE).jpeg());
  await visitor.choose({ ...photo, buffer: photo.buffer.subarray(0, -200) });
  assert.match(await visitor.failure(), /damaged/);

  await visitor.choose(SAMPLE);
  await expectCrop(sharp(SAMPLE), 2);
});
