// @ts-check
// The downloads. Each is, byte for byte, what `streamdiar convert` writes from a report with the same corrections.

import { clock, oneLine, twoDigits } from "./display.mjs";
import { stretchesOf, talkOf } from "./turns.mjs";

/**
 * @import { Result } from "./edits.mjs"
 * @import { Segment } from "./segments.mjs"
 * @import { Span } from "./turns.mjs"
 * @typedef {Span & { speaker: string | null, text?: string }} Cue
 */

const PARAGRAPH_SECONDS = 60;
const WORD_JOINER = "\u2060";

/** As Python prints it: a number that lies exactly half-way goes to the even digit. @param {number} number */
function fixed(number, digits = 3) {
  const isHalfAboveEven = (number * 2 ** (digits + 1)) % 4 === 1;
  return (isHalfAboveEven ? number - 10 ** -(digits + 1) : number).toFixed(digits);
}

/** @param {number} number */
const rounded = (number) => Number(fixed(number));

/** A JSON result. @param {Result} result */
function recordOf({ recording, duration, model, turns: exact }) {
  const turns = exact.map(({ start, end, speaker, confidence }) => {
    return { start: rounded(start), end: rounded(end), speaker, confidence: rounded(confidence) };
  });
  const talk = [...talkOf(turns, stretchesOf(turns))];
  return {
    recording,
    duration,
    ...(model && { model }),
    speakers: talk.map(([speaker]) => speaker),
    talk_time: new Map(talk.map(([speaker, { seconds }]) => [speaker, seconds])),
    turns,
  };
}

/**
 * As Python writes JSON: every number a float, a map's keys in their order, and on one line unless it is indented.
 * @param {unknown} value @param {string} [margin] @returns {string}
 */
function json(value, margin) {
  if (typeof value === "number") return Number.isInteger(rounded(value)) ? value.toFixed(1) : String(rounded(value));
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const inner = margin === undefined ? undefined : `${margin}  `;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const items = Array.isArray(value)
    ? value.map((item) => json(item, inner))
    : (value instanceof Map ? [...value] : Object.entries(value)).map(
        ([key, item]) => `${json(key)}: ${json(item, inner)}`,
      );
  if (inner === undefined || !items.length) return open + items.join(", ") + close;
  return `${open}\n${inner}${items.join(`,\n${inner}`)}\n${margin}${close}`;
}

/** What a report holds: a JSON result, with the transcript if there is one. @param {Result} result */
export const reportJson = (result) =>
  json({ ...recordOf(result), ...(result.segments?.length && { segments: result.segments }) });

/** @param {Result} result */
const turnsJson = (result) => `${json(recordOf(result), "")}\n`;

/** @param {Result} result */
const wordsJson = (result) => `${reportJson(result)}\n`;

/** @param {Result} result */
function rttm(result) {
  // eslint-disable-next-line no-control-regex -- these are what Python counts as white space
  const field = (/** @type {string} */ name) => name.normalize().replace(/[\p{White_Space}\x1c-\x1f]/gu, "_");
  const lines = recordOf(result).turns.map(({ start, end, speaker, confidence }) => {
    const span = `${fixed(start)} ${fixed(end - start)}`;
    const sureness = fixed(Math.round(Math.round(1000 * confidence) / 10) / 100, 2);
    return `SPEAKER ${field(result.recording)} 1 ${span} <NA> <NA> ${field(speaker)} ${sureness} <NA>\n`;
  });
  return lines.join("");
}

/** A spreadsheet would run a cell that begins like a formula. @param {string} text */
function cell(text) {
  const inert = /^\s*[=+\-@]/.test(text) ? `'${text}` : text;
  return /[",\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** Excel misreads accents without the byte-order mark. @param {string[]} rows */
function table(rows) {
  const text = rows.map((row) => `${row}\r\n`).join("");
  return /\P{ASCII}/u.test(text) ? `\ufeff${text}` : text;
}

/** @param {Result} result */
function turnsCsv(result) {
  const rows = recordOf(result).turns.map(({ start, end, speaker, confidence }) =>
    [cell(result.recording), fixed(start), fixed(end), fixed(end - start), cell(speaker), fixed(confidence)].join(),
  );
  return table(["recording,start,end,duration,speaker,confidence", ...rows]);
}

/** @param {Result} result */
function wordsCsv({ recording, segments = [] }) {
  const rows = segments.map(({ start, end, speaker, text }) =>
    [cell(recording), fixed(start), fixed(end), fixed(end - start), cell(speaker ?? ""), cell(oneLine(text))].join(),
  );
  return table(["recording,start,end,duration,speaker,text", ...rows]);
}

/** @param {Result} result */
function audacity({ turns }) {
  return turns.map(({ start, end, speaker }) => `${fixed(start)}\t${fixed(end)}\t${oneLine(speaker)}\n`).join("");
}

/** @param {Cue[]} cues @param {"srt" | "vtt"} form */
function subtitles(cues, form) {
  /** @param {number} seconds */
  const stamp = (seconds) => {
    const [whole, fraction] = fixed(Number(fixed(seconds * 1000, 0)) / 1000).split(".");
    const parts = [Number(whole) / 3600, (Number(whole) / 60) % 60, Number(whole) % 60];
    return `${parts.map((part) => twoDigits(Math.floor(part))).join(":")}${form === "srt" ? "," : "."}${fraction}`;
  };
  // SRT has no escapes. An invisible character keeps a player from seeing a tag, an override or a timing.
  const escaped = (/** @type {string} */ text) =>
    form === "srt"
      ? oneLine(text).replace(/<(?=[/!a-zA-Z])|\{(?=\\|[\p{L}\p{N}_]:)|\\(?=[Nnh])|--(?=>)/gu, `$&${WORD_JOINER}`)
      : oneLine(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const blocks = cues.map(({ start, end, speaker, text = "" }, index) => {
    const name = escaped(speaker ?? "").replaceAll(": ", form === "srt" ? `:${WORD_JOINER} ` : ": "); // or it ends there
    const words = escaped(text);
    const named = words.startsWith(`${name}: `) ? words : [name, words].filter(Boolean).join(": ");
    const content = form === "vtt" && speaker !== null ? `<v ${name}>${named}` : named;
    return [form === "srt" && index + 1, `${stamp(start)} --> ${stamp(end)}`, content].filter(Boolean).join("\n");
  });
  return [...(form === "vtt" ? ["WEBVTT"] : []), ...blocks].map((block) => `${block}\n\n`).join("");
}

/** One speaker's segments in a row make a paragraph, broken about once a minute. @param {Result} result */
function prose({ segments = [] }) {
  /** @type {Segment[][]} */
  const paragraphs = [];
  for (const segment of segments.filter(({ text }) => oneLine(text))) {
    const last = paragraphs.at(-1);
    if (last?.[0].speaker === segment.speaker && segment.start - last[0].start <= PARAGRAPH_SECONDS) last.push(segment);
    else paragraphs.push([segment]);
  }
  const texts = paragraphs.map((paragraph) => {
    const [{ start, speaker }, words] = [paragraph[0], paragraph.map(({ text }) => oneLine(text)).join(" ")];
    return `${`[${clock(start)}] ${oneLine(speaker ?? "")}`.trimEnd()}\n${words}\n`;
  });
  return texts.join("\n");
}

/** @type {{ of: "words" | "turns", name: string, suffix: string, title: string, use: string, write(result: Result): string }[]} */
export const FORMATS = [
  { of: "words", name: "txt", suffix: ".txt", title: "Text", use: "to read", write: prose },
  {
    of: "words",
    name: "srt",
    suffix: ".srt",
    title: "SRT",
    use: "subtitles",
    write: (r) => subtitles(r.segments ?? [], "srt"),
  },
  {
    of: "words",
    name: "vtt",
    suffix: ".vtt",
    title: "WebVTT",
    use: "subtitles",
    write: (r) => subtitles(r.segments ?? [], "vtt"),
  },
  { of: "words", name: "csv", suffix: ".csv", title: "CSV", use: "spreadsheets", write: wordsCsv },
  { of: "words", name: "json", suffix: ".json", title: "JSON", use: "programs", write: wordsJson },
  { of: "turns", name: "csv", suffix: ".csv", title: "CSV", use: "spreadsheets", write: turnsCsv },
  { of: "turns", name: "json", suffix: ".json", title: "JSON", use: "programs", write: turnsJson },
  { of: "turns", name: "rttm", suffix: ".rttm", title: "RTTM", use: "scoring", write: rttm },
  { of: "turns", name: "audacity", suffix: ".txt", title: "Audacity", use: "labels", write: audacity },
];
