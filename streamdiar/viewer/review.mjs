// @ts-check

import { clock, oneLine } from "./display.mjs";
import { EditHistory } from "./history.mjs";
import { holds, intersects, isUnsure, stretchesOf, talkOf } from "./turns.mjs";

/** @import { Draft, Edit, Passage, Result } from "./edits.mjs" */

/** What the viewer shows of a draft, worked out once for each. @param {Draft} draft */
function survey(draft) {
  const stretches = stretchesOf(draft.turns);
  const heard = new Set([...draft.turns, ...draft.pending, ...draft.segments].map(({ speaker }) => speaker));
  return {
    ...draft,
    stretches,
    overlaps: stretches.filter(({ speakers }) => speakers.length > 1),
    talk: talkOf(draft.turns, stretches),
    turnsOf: Map.groupBy(draft.turns, (turn) => turn.speaker),
    unsure: draft.turns.filter(isUnsure),
    /** Those who have a lane, from the top, each with its number. */
    speakers: new Map([...draft.lanes].filter(([name]) => heard.has(name)).sort(([, a], [, b]) => a - b)),
  };
}

/** @typedef {ReturnType<typeof survey>} Survey */

/** @param {Edit} edit */
function describeEdit(edit) {
  if (edit.kind === "split") return `Split the turn at ${clock(edit.time)}`;
  if (edit.kind !== "give") return `${edit.from} is now ${edit.to}`;
  const what = `${edit.passage.line === undefined ? "turn" : "line"} at ${clock(edit.passage.start)}`;
  return edit.passage.speaker === edit.to ? `Confirmed the ${what}` : `Gave the ${what} to ${edit.to}`;
}

/** One person's work on one result: what they have selected and changed. It touches no page. */
export class Review {
  /** @type {Passage | null} */
  selection = null;
  /** Called after each change, with a sentence on it if it was an edit. @type {(news?: string) => void} */
  onChange = () => {};
  /** @type {Edit | undefined} */
  #saved;
  /** @type {{ draft?: Draft, survey?: Survey }} */
  #known = {};

  /** @param {Result} result */
  constructor(result) {
    this.history = new EditHistory(result);
  }

  /** The corrected result. It is the same object until something changes. */
  get result() {
    const { draft } = this.history;
    if (this.#known.draft !== draft) this.#known = { draft };
    return (this.#known.survey ??= survey(draft));
  }

  get hasUnsavedEdits() {
    return this.history.latest !== this.#saved;
  }

  /** @param {Edit} [edit]  The latest that the saved file holds. */
  markSaved(edit) {
    this.#saved = edit;
  }

  /** @param {Passage | null} passage */
  select(passage) {
    this.selection = passage && {
      start: passage.start,
      end: passage.end,
      speaker: passage.speaker,
      line: passage.line,
    };
    this.onChange();
  }

  /** The final turns that the selection covers. */
  selectedTurns() {
    const { selection } = this;
    return this.result.turns.filter((turn) => turn.speaker === selection?.speaker && intersects(turn, selection));
  }

  /** The turn at a time, and the selected speaker's if several talk. @param {number} time */
  turnAt(time) {
    const turns = this.result.turns.filter((turn) => holds(turn, time));
    return turns.find((turn) => turn.speaker === this.selection?.speaker) ?? turns.at(-1);
  }

  /**
   * The passage after or before the selection, or `time` if that has left it behind.
   * @template {Passage} T @param {T[]} passages @param {1 | -1} direction @param {number} time
   */
  neighbour(passages, direction, time) {
    const { selection } = this;
    const isAt = selection && selection.start - 0.5 <= time && time <= selection.end + 0.5;
    const index = isAt ? passages.findIndex((p) => p.start === selection.start && p.speaker === selection.speaker) : -1;
    if (index >= 0) return /** @type {T | undefined} */ (passages[index + direction]);
    const from = isAt ? selection.start : time;
    return direction > 0 ? passages.find((p) => p.start >= from) : passages.findLast((p) => p.start < from);
  }

  /** @param {string} speaker @param {string} typed */
  rename(speaker, typed) {
    const { lanes, renamed, speakers } = this.result;
    const from = lanes.has(speaker) ? speaker : (renamed.get(speaker) ?? speaker); // merged while it was being typed
    const to = cleanName(typed);
    if (!to || to === from) return;
    if (this.selection?.speaker === from) this.selection = { ...this.selection, speaker: to };
    this.#edit({ kind: "rename", from, to }, speakers.has(to) ? `Merged ${from} into ${to}` : undefined);
  }

  /** Give the selection to a speaker, who may be new. @param {string} typed */
  give(typed) {
    const [passage, to] = [this.selection, cleanName(typed)];
    if (!passage || !to) return;
    this.selection = { ...passage, speaker: to };
    this.#edit({ kind: "give", passage, to });
  }

  /** Split the turn at a time, and select its later part. @param {number} exactTime */
  split(exactTime) {
    const time = Math.round(exactTime * 1000) / 1000; // as the formats keep it
    const turn = this.turnAt(time);
    if (!turn || turn.start === time) return this.onChange("Move the playhead into a turn to split it");
    this.selection = { start: time, end: turn.end, speaker: turn.speaker };
    this.#edit({ kind: "split", speaker: turn.speaker, time });
  }

  undo() {
    const edit = this.history.undo();
    if (!edit) return;
    this.selection = edit.kind === "give" ? edit.passage : null;
    this.onChange(`Undone: ${describeEdit(edit)}`);
  }

  redo() {
    const edit = this.history.redo();
    if (!edit) return;
    this.selection = edit.kind === "give" ? { ...edit.passage, speaker: edit.to } : null;
    this.onChange(describeEdit(edit));
  }

  /** Take a live stream's news. @param {Result} result @param {{ speaker: string, same_as: string }[]} aliases */
  update(result, aliases = []) {
    this.history.rebase(result);
    for (const { speaker, same_as } of aliases) this.history.add({ kind: "alias", from: speaker, to: same_as });
    if (aliases.length && !this.selectedTurns().length) this.selection = null;
    this.onChange();
  }

  /** @param {Edit} edit */
  #edit(edit, news = describeEdit(edit)) {
    this.history.add(edit);
    this.onChange(news);
  }
}

/** @param {string} typed */
const cleanName = (typed) => oneLine(typed).normalize();
