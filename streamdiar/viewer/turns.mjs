// @ts-check
// Turns, and what can be worked out from them. Times are seconds.

/**
 * @typedef {{ start: number, end: number }} Span
 * @typedef {Span & { speaker: string, confidence: number }} Turn
 * @typedef {Span & { speakers: string[] }} Stretch  The same people speak throughout. The last to begin comes last.
 * @typedef {{ seconds: number, turns: number, longest: number, overlap: number }} Talk
 */

const SURE = 0.85; // below this confidence, a label is wrong about one time in three

/** @param {Turn} turn */
export const isUnsure = (turn) => turn.confidence < SURE;

/** @param {string} speaker */
export const isAnonymous = (speaker) => /^(channel\d+-)?speaker\d+(-\d+)?$/.test(speaker);

/** @param {Span} span */
export const lengthOf = (span) => span.end - span.start;

/** @param {Span[]} spans */
export const totalLength = (spans) => spans.reduce((sum, span) => sum + lengthOf(span), 0);

/** @param {Span} span @param {number} time */
export const holds = (span, time) => span.start <= time && time < span.end;

/** @param {Span} a @param {Span} b */
export const intersects = (a, b) => a.start < b.end && b.start < a.end;

/** @template {Span} T @param {T[]} spans */
export const inOrder = (spans) => spans.toSorted((a, b) => a.start - b.start);

/** Whole turns, in order, from pieces that touch or overlap. Confidence is averaged over time. @param {Turn[]} pieces */
export function joinTurns(pieces) {
  /** @type {Turn[]} */
  const turns = [];
  const latest = new Map();
  for (const piece of inOrder(pieces)) {
    const index = latest.get(piece.speaker);
    const turn = turns[index];
    if (turn && turn.end >= piece.start && piece.start < piece.end) {
      const end = Math.max(turn.end, piece.end);
      const gain = ((piece.confidence - turn.confidence) * lengthOf(piece)) / (end - turn.start);
      turns[index] = { ...turn, end, confidence: turn.confidence + gain };
    } else {
      latest.set(piece.speaker, turns.push(piece) - 1);
    }
  }
  return turns;
}

/** All speech, in order, cut wherever someone starts or stops. @param {Turn[]} turns */
export function stretchesOf(turns) {
  const edges = turns.flatMap(({ start, end, speaker }) => [
    { time: start, step: 1, speaker },
    { time: end, step: -1, speaker },
  ]);
  edges.sort((a, b) => a.time - b.time || a.step - b.step);
  const speaking = new Map();
  /** @type {Stretch[]} */
  const stretches = [];
  for (const [index, { time, step, speaker }] of edges.entries()) {
    speaking.set(speaker, (speaking.get(speaker) ?? 0) + step);
    if (!speaking.get(speaker)) speaking.delete(speaker);
    const end = edges[index + 1]?.time;
    if (speaking.size && end > time) stretches.push({ start: time, end, speakers: [...speaking.keys()] });
  }
  return stretches;
}

/** How much each speaker talks, in order of their first turn. @param {Turn[]} turns @param {Stretch[]} stretches */
export function talkOf(turns, stretches) {
  const talk = new Map();
  for (const turn of turns) {
    if (!talk.has(turn.speaker)) talk.set(turn.speaker, { seconds: 0, turns: 0, longest: 0, overlap: 0 });
    const own = talk.get(turn.speaker);
    own.turns++;
    own.longest = Math.max(own.longest, lengthOf(turn));
  }
  for (const stretch of stretches) {
    for (const speaker of stretch.speakers) {
      talk.get(speaker).seconds += lengthOf(stretch);
      if (stretch.speakers.length > 1) talk.get(speaker).overlap += lengthOf(stretch);
    }
  }
  return /** @type {Map<string, Talk>} */ (talk);
}
