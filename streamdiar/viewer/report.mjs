// @ts-check
// Starts the viewer in a report. It runs before the browser has read the sound, which is nearly all of the file.

import { find } from "./dom.mjs";
import { packReport } from "./packing.mjs";
import { Review } from "./review.mjs";
import { Viewer } from "./viewer.mjs";

/** Take the bytes out of a slot. @param {string} name */
function takeBytes(name) {
  const { content } = find(document, `#${name}`, HTMLTemplateElement);
  const bytes = Uint8Array.fromBase64(content.textContent);
  content.replaceChildren();
  return bytes;
}

/** This file with empty slots, and without what the viewer or a browser's extension has added. */
function blankReport() {
  const parts = document.querySelectorAll(
    "meta, title, #icon, #style, noscript, main, #result, #levels, #viewer, #sound",
  );
  const copies = [...parts].map((part) => part.cloneNode(!part.matches("main, #result, #levels, #sound")));
  return `<!doctype html>\n<html lang="en">\n${copies.map((copy) => /** @type {Element} */ (copy).outerHTML).join("\n")}\n`;
}

/** @param {string} text */
function checksum(text) {
  let sum = 0;
  for (let index = 0; index < text.length; index++) sum = (Math.imul(sum, 31) + text.charCodeAt(index)) | 0;
  return sum;
}

function openReport() {
  const record = find(document, "#result").textContent;
  const [review, levels] = [new Review(JSON.parse(record)), takeBytes("levels")];
  // Edits outlive a reload in the tab's own history, unless the file has changed under them.
  const sum = checksum(record);
  if (history.state?.sum === sum) for (const edit of history.state.edits) review.history.add(edit);

  const viewer = new Viewer(find(document, "main"), async (take) => {
    await whole;
    return packReport(blankReport(), take);
  });
  viewer.onEdit = () => history.replaceState({ sum, edits: review.history.edits }, "");
  viewer.show({ review, levels, sound: null });
  document.title = `${review.result.recording}: who spoke when`;

  const whole = new Promise((resolve) => {
    if (document.readyState === "loading") addEventListener("DOMContentLoaded", resolve);
    else resolve(undefined);
  }).then(() => {
    const bytes = takeBytes("sound");
    if (bytes.length) viewer.setSound(new Blob([bytes], { type: "audio/mpeg" }));
  });
}

openReport();
