// The sample picture as cameras and editors save it. libvips writes the files.

import sharp from "sharp";

import { SAMPLE } from "./blindsight.js";

/**
 * @param {string} name
 * @param {import("sharp").Sharp} picture
 */
export async function upload(name, picture) {
  const { data, info } = await picture.toBuffer({ resolveWithObject: true });
  return { name, mimeType: `image/${info.format}`, buffer: data };
}

/** 12 megapixels, upright only by its EXIF data, with the sample as its central square. */
export async function rotatedPhoto() {
  const square = await sharp(SAMPLE)
    .resize(3000, 3000)
    .rotate(-90)
    .jpeg({ quality: 95 })
    .toBuffer();
  const sensor = sharp(square).extend({ left: 500, right: 500, background: "magenta" });
  return upload("IMG_0001.JPG", sensor.withMetadata({ orientation: 6 }).jpeg({ quality: 92 }));
}

/** Hard stripes, which drive ResNet-20 far out of its calibrated ranges. */
export function oddPicture() {
  const pixels = Uint8Array.from({ length: 32 * 32 }, (_, at) => (at % 2 ? 255 : 0));
  return upload(
    "stripes.png",
    sharp(pixels, { raw: { width: 32, height: 32, channels: 1 } }).png(),
  );
}
