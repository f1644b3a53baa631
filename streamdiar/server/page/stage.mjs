// @ts-check
// What the page says of a session, above the viewer.

import { clock, colourOf, counted, percent } from "../../viewer/display.mjs";
import { find, setText } from "../../viewer/dom.mjs";
import { heightOf } from "../../viewer/levels.mjs";

/** @import { Session } from "./session.mjs" */

const LOUD_LEVEL = 215;
const FALLING_BACK = "The server is behind, so a quicker and rougher method is standing in.";
const FELL_BACK =
  "The server was behind, so a rougher method labelled part of this. Label it again for the best result.";

/** @type {Record<string, string>} */
const STATES = {
  connecting: "Connecting…",
  connected: "Connected",
  reconnecting: "Reconnecting…",
  closed: "Not labelling",
};

/** Those who are heard now, by the names that the viewer shows. @param {Session} session */
export function speakingIn({ take, labels, source, stream, phase }) {
  if (phase !== "running" || !source.options.live || stream.state !== "connected") return [];
  return [...new Set(labels.speaking.map((label) => take.review.result.renamed.get(label) ?? label))];
}

/** A caption, and a headline under it. @param {Session | null} session @param {string[]} speaking */
function describe(session, speaking) {
  if (!session) return ["Press the button and talk, or drop a recording here", "Who is speaking?"];
  const { phase, source, stream, labels, uploaded, heard } = session;
  const length = source.options.live ? heard : source.about?.().seconds;
  const progress = `${clock(labels.finalUntil)}${length ? ` of ${clock(Math.round(length))}` : ""}`;
  if (phase === "opening")
    return uploaded ? [`Sending ${source.name}`, percent(uploaded)] : ["One moment", "Getting the audio…"];
  if (phase === "ended" && !session.isComplete) return ["Stopped before the end", `Labelled ${progress}`];
  if (phase === "ended")
    return ["Click anywhere below to listen", counted(session.take.review.result.speakers.size, "speaker")];
  if (stream.state === "reconnecting") return [`Labelled ${progress}. The rest is kept`, "Waiting for the server…"];
  if (!source.options.live || phase === "finishing") return [`Labelling ${source.name}`, progress];
  return session.fault
    ? ["Without labels, for now", "Recording"]
    : ["Speaking now", speaking.join(" and ") || "Nobody"];
}

/** @param {Session | null} session @param {string[]} speaking */
export function renderStage(session, speaking) {
  const phase = (document.body.dataset.phase = session?.phase ?? "idle");
  const isBusy = phase !== "idle" && phase !== "ended";
  const ending = session?.isComplete ? "Finished" : "Stopped";
  const state = find(document, "#state");
  state.dataset.state = session && isBusy ? session.stream.state : phase;
  setText(state, STATES[state.dataset.state] ?? (session ? ending : "Ready"));
  const [caption, headline] = describe(session, speaking);
  setText(find(document, "#caption"), caption);
  setText(find(document, "#now"), headline);

  const labels = {
    opening: "Cancel",
    running: "Stop",
    finishing: session?.isAlmostDone ? "Finishing…" : "Stop waiting",
    ended: "Start listening",
    idle: "Start listening",
  };
  setText(find(document, "#main-label"), labels[phase]);
  for (const id of ["#choose", "#demo"]) find(document, id, HTMLButtonElement).disabled = isBusy;
  find(document, "#again").hidden = phase !== "ended" || (session?.isComplete === true && !session.labels.isRough);
  const isRough = isBusy ? session?.labels.fallback : session?.labels.isRough;
  setText(find(document, "#fallback"), isRough ? (isBusy ? FALLING_BACK : FELL_BACK) : "");

  const { style } = find(document, ".orb");
  const lane = session?.take.review.result.lanes.get(speaking[0]);
  const level = phase === "running" && session?.source.options.live ? (session.take.levels.at(-1) ?? 0) : 0;
  style.setProperty("--voice", lane === undefined ? null : colourOf(lane));
  style.setProperty("--level", heightOf(level, LOUD_LEVEL).toFixed(2));
}
