// What a visitor does on the page of faces.

/** @import { Upload, Visitor } from "./visitor.js" */

/**
 * Hands a panel a photo, and returns what it says once it has looked.
 * @param {Visitor} visitor
 * @param {"first" | "second"} panel
 * @param {Upload} photo
 */
export async function showPhoto({ page }, panel, photo) {
  await page.setInputFiles(`#${panel}-photo`, photo);
  return page.locator(`#${panel} .note`).filter({ hasNotText: "Looking for" }).textContent();
}

/**
 * The verdict on show, once it is there.
 * @param {Visitor} visitor
 */
export async function verdict(visitor) {
  await visitor.expect("done");
  const [headline, detail] = await visitor.page.locator("#verdict, #similarity").allTextContents();
  return { headline, similarity: Number(detail?.match(/-?\d\.\d+/)) };
}

/** @param {Visitor} visitor */
export async function compare(visitor) {
  await visitor.press("Compare");
  return verdict(visitor);
}
