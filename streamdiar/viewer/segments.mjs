// @ts-check
// A transcript's segments, which the viewer shows as lines.

/**
 * @import { Span } from "./turns.mjs"
 * @typedef {Span & { word: string, speaker?: string | null }} Word
 * @typedef {Span & { text: string, speaker: string | null, words?: Word[] }} Segment
 */

/** @param {Span} span */
const middleOf = (span) => (span.start + span.end) / 2;

/** The time by which a segment belongs to one turn or another. @param {Segment} segment */
export const anchorOf = (segment) => middleOf(segment.words?.[0] ?? segment);

/** @param {Segment} segment @param {string} speaker @returns {Segment} */
export function spokenBy(segment, speaker) {
  const words = segment.words?.map((word) => ({ ...word, speaker }));
  return { ...segment, speaker, ...(words && { words }) };
}

/** Where each word lies in a text. One that is spelt otherwise there gets no width. @param {string} text @param {Word[]} words */
export function placeWords(text, words) {
  let until = 0;
  return words.map((word) => {
    const spelling = word.word.trim();
    const found = text.indexOf(spelling, until);
    const from = found < 0 ? until : found;
    if (found >= 0) until = found + spelling.length;
    return { ...word, from, until };
  });
}

/**
 * The segments, with any of this speaker's that has words on both sides of `time` cut in two.
 * @param {Segment[]} segments @param {string} speaker @param {number} time @returns {Segment[]}
 */
export function cutSegments(segments, speaker, time) {
  return segments.flatMap((segment) => {
    const { text, words = [] } = segment;
    const index = segment.speaker === speaker ? words.findIndex((word) => middleOf(word) >= time) : -1;
    if (index < 1) return segment;
    const [last, next] = placeWords(text, words).slice(index - 1);
    const space = text.lastIndexOf(" ", next.from); // so that an opening quotation mark stays with its word
    const cut = space >= last.until ? space : next.from;
    return [
      { ...segment, end: last.end, text: text.slice(0, cut), words: words.slice(0, index) },
      { ...segment, start: next.start, text: text.slice(cut), words: words.slice(index) },
    ];
  });
}
