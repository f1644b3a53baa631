// Corrects a report as the viewer does, with no browser, and writes the saved report and each download beside it.
//
//   node correct.mjs FOLDER     reads blank.html, result.json and steps.json there

import { readFileSync, writeFileSync } from "node:fs";

import { FORMATS } from "../../streamdiar/viewer/formats.mjs";
import { packReport } from "../../streamdiar/viewer/packing.mjs";
import { Review } from "../../streamdiar/viewer/review.mjs";

process.chdir(process.argv[2]);
const read = (name) => readFileSync(name, "utf8");
const review = new Review(JSON.parse(read("result.json")));

for (const [step, share, name] of JSON.parse(read("steps.json"))) {
  const { turns, segments, speakers, duration } = review.result;
  const pick = (items) => items[Math.floor(share * items.length)];
  if (step === "rename") review.rename(pick([...speakers.keys()]), name);
  else if (step === "split") review.split(share * duration);
  else {
    review.select(step === "turn" ? pick(turns) : pick(segments.map((segment, line) => ({ ...segment, line }))));
    review.give(name);
  }
}

writeFileSync("saved.html", await (await packReport(read("blank.html"), { review, levels: [], sound: null })).bytes());
for (const { of, name, write } of FORMATS) writeFileSync(`${of}-${name}`, write(review.result));
