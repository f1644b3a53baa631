// @ts-check
// A report is one HTML file with three slots: the result, the waveform and the sound. report.py fills the same slots.

import { reportJson } from "./formats.mjs";

/** @import { Take } from "./scene.mjs" */

/** @param {string} blank  A report whose slots are empty. @param {Take} take */
export async function packReport(blank, { review, levels, sound }) {
  /** @type {Record<string, string>} */
  const slots = {
    result: reportJson(review.result).replaceAll("<", "\\u003c"), // or a name could end its slot
    levels: Uint8Array.from(levels).toBase64(),
    sound: sound ? (await sound.bytes()).toBase64() : "",
  };
  const pieces = blank.split(/(?<=<(?:script|template) id="(result|levels|sound)"[^<>]*>)/);
  return new Blob(
    pieces.map((piece, index) => (index % 2 ? slots[piece] : piece)),
    { type: "text/html" },
  );
}
