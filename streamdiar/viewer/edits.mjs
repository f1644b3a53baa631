// @ts-check
// Corrections. Each is plain data, and applying one gives a new draft and leaves the old one whole.

import { anchorOf, cutSegments, spokenBy } from "./segments.mjs";
import { holds, inOrder, intersects, isAnonymous, joinTurns, lengthOf } from "./turns.mjs";

/**
 * @import { Segment } from "./segments.mjs"
 * @import { Span, Turn } from "./turns.mjs"
 *
 * @typedef {object} Result  As in a JSON result.
 * @property {string} recording
 * @property {number} duration
 * @property {string | null} [model]
 * @property {Turn[]} turns
 * @property {Segment[]} [segments]
 * @property {Turn[]} [pending]  A live stream's guess for its newest audio.
 *
 * @typedef {object} Naming
 * @property {Map<string, number>} lanes  Each speaker's place and colour, which outlast a change of name.
 * @property {Map<string, string>} renamed  What each earlier name or label has become.
 *
 * @typedef {Result & { segments: Segment[], pending: Turn[] } & Naming} Draft
 * @typedef {Span & { speaker: string | null, line?: number }} Passage  A turn, or the segment at index `line`.
 * @typedef {{ kind: "rename" | "alias", from: string, to: string }
 *   | { kind: "give", passage: Passage, to: string }
 *   | { kind: "split", speaker: string, time: number }} Edit  An alias is the engine's, and the rest are a person's.
 */

const SLIVER_SECONDS = 0.4; // a recogniser's times and the engine's differ by about this much

/** @param {Result} result @returns {Draft} */
export function draftOf(result) {
  const { turns, segments = [], pending = [] } = result;
  const speakers = new Set([...turns, ...pending, ...segments].flatMap(({ speaker }) => speaker ?? []));
  const lanes = new Map([...speakers].map((speaker, lane) => [speaker, lane]));
  return { ...result, segments, pending, lanes, renamed: new Map() };
}

/** @param {Draft} draft @param {Edit} edit @returns {Draft} */
export function applyEdit(draft, edit) {
  switch (edit.kind) {
    case "rename":
      return renameSpeaker(draft, edit.from, edit.to);
    case "alias":
      return applyAlias(draft, edit.from, edit.to);
    case "give":
      return givePassage(draft, edit.passage, edit.to);
    case "split":
      return splitTurn(draft, edit.speaker, edit.time);
  }
}

/** If `to` is another speaker's name, the two become one. @param {Draft} draft @param {string} from @param {string} to */
function renameSpeaker(draft, from, to) {
  if (from === to) return draft;
  /** @param {Turn} turn */
  const named = (turn) => (turn.speaker === from ? { ...turn, speaker: to } : turn);
  const [lanes, lane] = [new Map(draft.lanes), draft.lanes.get(from)];
  const isMerge = lane !== undefined && lanes.has(to);
  if (lane !== undefined && !isMerge) lanes.set(to, lane);
  lanes.delete(from);
  const renamed = new Map([...draft.renamed].map(([old, name]) => [old, name === from ? to : name]));
  if (!renamed.has(from)) renamed.set(from, to);
  const turns = draft.turns.map(named);
  return {
    ...draft,
    lanes,
    renamed,
    turns: isMerge ? joinSome(turns, (turn) => turn.speaker === to) : turns,
    pending: draft.pending.map(named),
    segments: draft.segments.map((segment) => (segment.speaker === from ? spokenBy(segment, to) : segment)),
  };
}

/**
 * A name that a person typed outlives the engine's merge, and two such names overrule it.
 * @param {Draft} draft @param {string} label @param {string} heir
 */
function applyAlias(draft, label, heir) {
  const [name, heirName] = [label, heir].map((one) => draft.renamed.get(one) ?? one);
  const isTyped = name !== label && !isAnonymous(name);
  if (!isTyped) return renameSpeaker(draft, name, heirName);
  return heirName !== heir && !isAnonymous(heirName) ? draft : renameSpeaker(draft, heirName, name);
}

/**
 * Turns and words move together. What a person has decided is sure, even if its speaker stays.
 * @param {Draft} draft @param {Passage} passage @param {string} to
 */
function givePassage(draft, passage, to) {
  const sliver = Math.min(SLIVER_SECONDS, lengthOf(passage) / 2);
  /** @type {Turn[]} */
  const given = [];
  let turns = draft.turns.flatMap((turn) => {
    if (turn.speaker !== passage.speaker || !intersects(turn, passage)) return turn;
    const start = passage.start - turn.start < sliver ? turn.start : passage.start;
    const end = turn.end - passage.end < sliver ? turn.end : passage.end;
    if (end - start < Math.min(sliver, lengthOf(turn))) return turn;
    const middle = { start, end, speaker: to, confidence: 1 };
    given.push(middle);
    return [{ ...turn, end: start }, middle, { ...turn, start: end }].filter(lengthOf);
  });
  if (!given.length && lengthOf(passage)) {
    given.push({ start: passage.start, end: passage.end, speaker: to, confidence: 1 }); // words that had no turn
    turns.push(...given);
  }
  /** @param {Turn} turn */
  const touchesGiven = (turn) => turn.speaker === to && given.some((g) => g.start <= turn.end && turn.start <= g.end);
  turns = passage.speaker === to ? inOrder(turns) : joinSome(turns, touchesGiven);
  const lanes = new Map(draft.lanes);
  if (!lanes.has(to)) lanes.set(to, Math.max(-1, ...lanes.values()) + 1);
  return { ...draft, turns, lanes, segments: giveWords(draft, passage, to) };
}

/** A turn takes along its speaker's words that are nearer to it than to their other turns. @param {Draft} draft @param {Passage} passage @param {string} to */
function giveWords({ segments, turns }, { speaker, start, end, line }, to) {
  if (line !== undefined) return segments.with(line, spokenBy(segments[line], to));
  if (speaker === null || speaker === to) return segments;
  const own = turns.filter((turn) => turn.speaker === speaker);
  const before = Math.min(start, own.findLast((turn) => turn.start < start)?.end ?? -Infinity);
  const after = Math.max(end, own.find((turn) => turn.end > end)?.start ?? Infinity);
  const reach = { start: (before + start) / 2, end: (end + after) / 2 };
  return cutSegments(cutSegments(segments, speaker, reach.start), speaker, reach.end).map((segment) =>
    segment.speaker === speaker && holds(reach, anchorOf(segment)) ? spokenBy(segment, to) : segment,
  );
}

/** @param {Draft} draft @param {string} speaker @param {number} time */
function splitTurn(draft, speaker, time) {
  const turns = draft.turns.flatMap((turn) => {
    if (turn.speaker !== speaker || !holds(turn, time)) return turn;
    return [
      { ...turn, end: time },
      { ...turn, start: time },
    ].filter(lengthOf);
  });
  return { ...draft, turns: inOrder(turns), segments: cutSegments(draft.segments, speaker, time) };
}

/** @param {Turn[]} turns @param {(turn: Turn) => boolean} isChosen */
function joinSome(turns, isChosen) {
  return inOrder([...turns.filter((turn) => !isChosen(turn)), ...joinTurns(turns.filter(isChosen))]);
}
