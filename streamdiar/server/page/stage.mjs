// @ts-check
// What the page says of a session, above the viewer.

import { clock, colourOf, counted, percent } from "../../viewer/display.mjs";
import { find, setText } from "../../viewer/dom.mjs";
import { heightOf } from "../../viewer/levels.mjs";
import { LATENCY } from "./session.mjs";

/** @import { Session } from "./session.mjs" */

const LOUD_LEVEL = 215;

/** @type {Record<string, string>} */
const STATES = {
  connecting: "Connecting…",
  connected: "Connected",
  reconnecting: "Reconnecting…",
  closed: "Not labelling",
};

/** Those whose voices reach the newest live audio that has a label. @param {Session} session */
export function speakingIn({ take, labels, heard, source, phase }) {
  if (phase !== "running" || !source.options.live) return [];
  const { turns, pending } = take.review.result;
  const since = Math.max(labels.finalUntil, ...pending.map((turn) => turn.end), heard - LATENCY - 0.3) - 0.2;
  return [...new Set([...turns, ...pending].filter((turn) => turn.end >= since).map((turn) => turn.speaker))];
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
    finishing: "Stop waiting",
    ended: "Start listening",
    idle: "Start listening",
  };
  setText(find(document, "#main-label"), labels[phase]);
  for (const id of ["#choose", "#demo"]) find(document, id, HTMLButtonElement).disabled = isBusy;
  find(document, "#again").hidden = phase !== "ended" || ending === "Finished";
  find(document, "#fallback").hidden = !(isBusy && session?.labels.fallback);

  const { style } = find(document, ".orb");
  const lane = session?.take.review.result.lanes.get(speaking[0]);
  const level = phase === "running" && session?.source.options.live ? (session.take.levels.at(-1) ?? 0) : 0;
  style.setProperty("--voice", lane === undefined ? null : colourOf(lane));
  style.setProperty("--level", heightOf(level, LOUD_LEVEL).toFixed(2));
}
