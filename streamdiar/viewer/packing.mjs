// @ts-check
// A report is one HTML file with three slots: the result, the waveform and the sound. report.py fills the same slots.

import { reportJson } from "./formats.mjs";

/** @import { Take } from "./scene.mjs" */

const PIECE_BYTES = 45_000; // as in report.py, which says why

/** @param {Uint8Array} bytes */
function base64Of(bytes) {
  const pieces = [];
  for (let start = 0; start < bytes.length; start += PIECE_BYTES)
    pieces.push(bytes.subarray(start, start + PIECE_BYTES).toBase64());
  return pieces.join("<wbr>");
}

/** @param {string} blank  A report whose slots are empty. @param {Take} take */
export async function packReport(blank, { review, levels, sound }) {
  /** @type {Record<string, string>} */
  const slots = {
    result: reportJson(review.result).replaceAll("<", "\\u003c"), // or a name could end its slot
    levels: base64Of(Uint8Array.from(levels)),
    sound: sound ? base64Of(await sound.bytes()) : "",
  };
  const pieces = blank.split(/(?<=<(?:script|template) id="(result|levels|sound)"[^<>]*>)/);
  return new Blob(
    pieces.map((piece, index) => (index % 2 ? slots[piece] : piece)),
    { type: "text/html" },
  );
}
