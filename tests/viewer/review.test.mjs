import assert from "node:assert/strict";
import { test } from "node:test";

import { Review } from "../../streamdiar/viewer/review.mjs";
import { Search } from "../../streamdiar/viewer/search.mjs";
import { Viewport } from "../../streamdiar/viewer/viewport.mjs";

const turn = (start, end, speaker, confidence = 0.9) => ({ start, end, speaker, confidence });
const resultOf = (turns, segments) => ({ recording: "talk", duration: 20, turns, segments });
const turnsIn = (review) => review.result.turns.map(({ start, end, speaker }) => `${start}-${end} ${speaker}`);
const linesIn = (review) => review.result.segments.map(({ speaker, text }) => `${speaker}:${text}`);

/** A segment with a word each second. */
function said(start, speaker, text) {
  const words = text.split(" ").map((word, index) => ({ word, start: start + index, end: start + index + 1, speaker }));
  return { start, end: start + words.length, text, speaker, words };
}

function meeting() {
  const turns = [
    turn(0, 4, "speaker1"),
    turn(4, 6, "speaker2", 0.5),
    turn(8, 12, "speaker1"),
    turn(11, 14, "speaker3", 0.6),
  ];
  const segments = [said(0, "speaker1", "one two “three” four"), said(4, "speaker2", "five six")];
  return new Review(resultOf(turns, [...segments, said(8, "speaker1", "a b"), said(10, "speaker1", "c d")]));
}

test("a new name reaches turns, lines and words, and keeps its lane", () => {
  const review = meeting();
  review.rename("speaker1", " Ana\tMari\u0301a ");
  assert.deepEqual([...review.result.speakers.keys()], ["Ana María", "speaker2", "speaker3"]);
  assert.equal(review.result.segments[0].words[3].speaker, "Ana María");
  assert.equal(review.result.talk.get("Ana María").seconds, 8);
});

test("two speakers with one name become one, and their shared time counts once", () => {
  const review = meeting();
  review.rename("speaker3", "speaker1");
  assert.deepEqual(turnsIn(review), ["0-4 speaker1", "4-6 speaker2", "8-14 speaker1"]);
  assert.equal(review.result.talk.get("speaker1").seconds, 10);
  assert.deepEqual(review.result.overlaps, []);
});

test("an empty name changes nothing", () => {
  const review = meeting();
  review.rename("speaker1", " \n");
  assert.equal(review.hasUnsavedEdits, false);
});

test("a turn takes its words to a new speaker, and is no longer unsure", () => {
  const review = meeting();
  review.select(review.result.turns[1]);
  review.give("Cy");
  assert.deepEqual([...review.result.speakers.keys()], ["speaker1", "speaker3", "Cy"]);
  assert.equal(linesIn(review)[1], "Cy:five six");
  assert.deepEqual(review.result.unsure, [turn(11, 14, "speaker3", 0.6)]);
});

test("a line takes its part of a turn along, and leaves other voices alone", () => {
  const review = meeting();
  review.select({ ...review.result.segments[3], line: 3 });
  review.give("speaker2");
  assert.deepEqual(turnsIn(review).slice(2), ["8-10 speaker1", "10-12 speaker2", "11-14 speaker3"]);
  assert.deepEqual(linesIn(review).slice(2), ["speaker1:a b", "speaker2:c d"]);
});

test("a line whose times are a little off leaves no sliver, and takes none", () => {
  const segments = [{ start: 1.2, end: 3.2, text: "Yes.", speaker: "a" }];
  const review = new Review(resultOf([turn(1, 3, "a"), turn(3.1, 9, "a")], segments));
  review.select({ ...segments[0], line: 0 });
  review.give("b");
  assert.deepEqual(turnsIn(review), ["1-3 b", "3.1-9 a"]);
});

test("a line that had no speaker gains a turn", () => {
  const segments = [{ start: 1, end: 2, text: "Hm.", speaker: null }];
  const review = new Review(resultOf([], segments));
  review.select({ ...segments[0], line: 0 });
  review.give("Bo");
  assert.deepEqual([turnsIn(review), linesIn(review)], [["1-2 Bo"], ["Bo:Hm."]]);
});

test("a split cuts the line between words, and its later part can be given away", () => {
  const review = meeting();
  review.split(2.2);
  assert.deepEqual(turnsIn(review).slice(0, 2), ["0-2.2 speaker1", "2.2-4 speaker1"]);
  review.give("speaker2");
  assert.deepEqual(turnsIn(review).slice(0, 2), ["0-2.2 speaker1", "2.2-6 speaker2"]);
  assert.deepEqual(linesIn(review).slice(0, 2), ["speaker1:one two", "speaker2: “three” four"]);
});

test("a split outside every turn is no edit", () => {
  const review = meeting();
  review.split(7);
  review.split(8);
  assert.equal(review.hasUnsavedEdits, false);
});

test("confirming half of a split turn leaves the other half unsure", () => {
  const review = meeting();
  review.split(5);
  review.give("speaker2");
  assert.deepEqual(review.result.turns.slice(1, 3), [turn(4, 5, "speaker2", 0.5), turn(5, 6, "speaker2", 1)]);
});

test("work is unsaved until it is saved or undone, and again if a saved edit is undone", () => {
  const review = meeting();
  const steps = [() => review.split(1), () => review.undo(), () => review.redo()];
  steps.push(() => review.markSaved(review.history.latest), steps[1]);
  assert.deepEqual(
    steps.map((step) => (step(), review.hasUnsavedEdits)),
    [true, false, true, false, true],
  );
});

test("after any edits every word is there once, no speaker overlaps themself, and undo and redo retrace them", () => {
  let seed = 1;
  const below = (count) => (seed = (seed * 48271) % 2147483647) % count;
  const pick = (items) => items[below(items.length)];
  const name = () => pick(["speaker1", "speaker2", "Ana", "__proto__"]);
  const textOf = ({ segments }) => segments.map(({ text }) => text.trim()).join(" ");
  for (let round = 0; round < 100; round++) {
    const review = meeting();
    const seen = [review.result];
    while (seen.length < 12) {
      const { turns, segments, speakers } = review.result;
      const line = below(segments.length);
      review.select(pick([pick(turns), { ...segments[line], line }]));
      pick([
        () => review.give(name()),
        () => review.split(below(150) / 10),
        () => review.rename(pick([...speakers.keys()]), name()),
      ])();
      if (review.result !== seen.at(-1)) seen.push(review.result);
      assert.equal(textOf(review.result), textOf(seen[0]));
      for (const own of review.result.turnsOf.values()) {
        assert.ok(own.every(({ start, end }, index) => start < end && !(own[index - 1]?.end > start)));
      }
    }
    for (const before of seen.toReversed().slice(1)) assert.deepEqual((review.undo(), review.result), before);
    for (const after of seen.slice(1)) assert.deepEqual((review.redo(), review.result), after);
  }
});

const LIVE = [turn(0, 1, "speaker1"), turn(2, 3, "speaker2")];
const LATER = resultOf([...LIVE, turn(4, 5, "speaker1")]);
const MERGE = [{ speaker: "speaker2", same_as: "speaker1" }];

for (const [typed, expected] of [
  [{}, ["speaker1", "speaker1", "speaker1"]],
  [{ speaker2: "Ana" }, ["Ana", "Ana", "Ana"]],
  [{ speaker1: "Bo" }, ["Bo", "Bo", "Bo"]],
  [{ speaker1: "Bo", speaker2: "Ana" }, ["Bo", "Ana", "Bo"]],
]) {
  test(`names typed as ${JSON.stringify(typed)} stay when the engine merges their labels`, () => {
    const review = new Review(resultOf(LIVE));
    for (const [label, name] of Object.entries(typed)) review.rename(label, name);
    review.update(LATER, MERGE);
    assert.deepEqual(
      review.result.turns.map(({ speaker }) => speaker),
      expected,
    );
  });
}

test("a name stays when its label is merged into one that has yet to speak, and that into a third", () => {
  const review = new Review(resultOf([LIVE[1]]));
  review.rename("speaker2", "Ana");
  review.update(resultOf([LIVE[1]]), MERGE);
  review.update(resultOf([...LATER.turns, turn(6, 7, "speaker3")]), [{ speaker: "speaker1", same_as: "speaker3" }]);
  assert.deepEqual([...review.result.speakers.keys()], ["Ana"]);
});

test("a name that is finished after the merge goes to the merged speaker", () => {
  const review = new Review(resultOf(LIVE));
  review.update(LATER, MERGE);
  review.rename("speaker2", "Ana");
  assert.deepEqual([...review.result.speakers.keys()], ["Ana"]);
});

test("undo in a live stream keeps newer turns and the engine's merges", () => {
  const review = new Review(resultOf(LIVE));
  review.rename("speaker2", "Ana");
  review.update(LATER, MERGE);
  review.undo();
  assert.deepEqual(turnsIn(review), ["0-1 speaker1", "2-3 speaker1", "4-5 speaker1"]);
});

test("a search ignores case and accents, runs across lines, and takes signs as they are", () => {
  const search = new Search(["🙂 Señor  MARÍA said", " that’s (it)"]);
  assert.deepEqual(search.find("senor maria"), [{ line: 0, from: 3, until: 15 }]);
  assert.deepEqual(search.find("said that's"), [{ line: 0, from: 16, until: 20 }]);
  assert.deepEqual(search.find("(it"), [{ line: 1, from: 8, until: 11 }]);
  assert.deepEqual([search.find(".*"), search.find(" ")], [[], []]);
});

test("a zoom keeps its anchor in place, and the view within the recording", () => {
  const view = new Viewport();
  view.track(100);
  view.zoom(4, 20);
  assert.deepEqual([view.start, view.end], [15, 40]);
  view.scroll(1000);
  assert.deepEqual([view.start, view.end], [75, 100]);
  view.zoom(0, 0);
  assert.deepEqual([view.start, view.end, view.isHeld], [0, 100, false]);
});
