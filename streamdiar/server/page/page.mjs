// @ts-check
// Joins the buttons, a session and the viewer.

import { find, oncePerFrame, setText } from "../../viewer/dom.mjs";
import { packReport } from "../../viewer/packing.mjs";
import { Viewer } from "../../viewer/viewer.mjs";
import { compress } from "./decoder.mjs";
import { Session } from "./session.mjs";
import * as sources from "./sources.mjs";
import { renderStage, speakingIn } from "./stage.mjs";
import { StreamError } from "./streamdiar.mjs";

/**
 * @import { Take } from "../../viewer/scene.mjs"
 * @import { Server } from "./decoder.mjs"
 * @typedef {(server: Server) => sources.Source} Opener
 */

const $ = (/** @type {string} */ id) => find(document, `#${id}`);
const token = find(document, "#token", HTMLInputElement);
const chooser = find(document, "#file", HTMLInputElement);
const question = find(document, "#question", HTMLDialogElement);
const viewer = new Viewer($("viewer"), makeReport);
const refresh = oncePerFrame(render);
const FILE_REFRESH_MS = 250;
let refreshTimer = 0;

/** The session that the viewer shows. @type {Session | null} */
let shown = null;
/** One that will replace it, if its audio starts to flow. @type {Session | null} */
let opening = null;
/** What downloads hold of the one that is shown. */
let saved = { result: false, sound: false };
/** Repeats the latest attempt to start. */
let retry = () => {};

const server = () => ({ url: new URL(".", location.href), token: token.value.trim() });
const busySession = () => opening ?? (shown?.phase === "ended" ? null : shown);

/** A file's updates come in a flood, and drawing all of it in each frame would take longer than labelling it. */
function onChange() {
  const session = busySession();
  if (session?.phase !== "running" || session.source.options.live) return refresh();
  refreshTimer ||= window.setTimeout(() => {
    refreshTimer = 0;
    refresh();
  }, FILE_REFRESH_MS);
}

/** Whether leaving the shown session would cost a recording, a file's labels or a correction. The demo is no loss. */
function isAtStake() {
  if (!shown) return false;
  const { source, take, heard, isComplete } = shown;
  if (take.review.hasUnsavedEdits) return true;
  if (source.isOnlyCopy) return heard > 0 && !(isComplete ? saved.result : saved.sound);
  return Boolean(source.file) && take.review.result.turns.length > 0 && !saved.result;
}

/** Start anew. If that would replace unsaved work, ask first. @param {Opener} open */
async function askAndStart(open) {
  if (busySession()) return setText($("problem"), "The page labels one recording at a time. Stop this one first.");
  if (!question.open && (!isAtStake() || (await mayDiscard()))) await start(open);
}

async function mayDiscard() {
  question.returnValue = "";
  question.showModal();
  await new Promise((resolve) => (question.onclose = resolve));
  return question.returnValue === "discard";
}

/** @param {Opener} open */
async function start(open) {
  if (busySession()) return;
  retry = () => start(open);
  setText($("problem"), "");
  let session;
  try {
    session = opening = new Session(server(), open(server()), onChange);
    refresh();
    await session.open();
  } catch (error) {
    return explain(error); // a start that fails does not cost the last result
  } finally {
    opening = null;
    refresh();
  }
  [shown, saved] = [session, { result: false, sound: false }];
  $("access").hidden = true;
  $("viewer").hidden = false;
  viewer.show(session.take);
  await session.run();
  viewer.setSound(session.take.sound);
  viewer.scene.viewport.isHeld = false;
  if (session.fault) explain(session.fault);
  else setText($("problem"), session.source.about?.().warnings.map(asSentence).join(" ") ?? "");
}

/** Label the shown recording once more: a file from its start, and a microphone from what was kept of it. */
async function labelAgain() {
  if (!shown || (shown.take.review.hasUnsavedEdits && !(await mayDiscard()))) return;
  const { source } = shown;
  await start((at) => sources.again(at, source));
}

/** @param {string} message */
const asSentence = (message) =>
  `${message.replace(/^(cannot|the|this) /, (word) => word[0].toUpperCase() + word.slice(1))}.`;

/** @param {unknown} error */
function explain(error) {
  if (!(error instanceof StreamError))
    return setText($("problem"), error instanceof Error ? error.message : String(error));
  /** @type {Record<string, string>} */
  const explanations = {
    unauthorized: token.value.trim() ? "That token is wrong." : "This server needs its access token.",
    unreachable: `The server at ${location.host} cannot be reached. Check that it is running, and try again.`,
    closed: "",
  };
  setText($("problem"), explanations[error.code] ?? asSentence(error.message));
  if (error.code !== "unauthorized") return;
  $("access").hidden = false;
  token.focus();
  token.select();
}

/** @param {Take} take */
async function makeReport(take) {
  const blank = await (await sources.fromServer(server(), fetch("report.html"))).text();
  const sound = take.sound?.type === "audio/wav" ? await compress(server(), take.sound) : take.sound;
  return packReport(blank, { ...take, sound });
}

function render() {
  const session = opening ?? shown;
  const streaming = shown?.phase === "ended" ? null : shown;
  streaming?.showLabels();
  const speaking = session ? speakingIn(session) : [];
  renderStage(session, speaking);
  viewer.scene.stream = streaming && { ...spanOf(streaming), speaking };
  viewer.scene.refresh();
}

/** Live, the last half minute scrolls by. A file is in view whole. @param {Session} session */
function spanOf({ source, heard }) {
  const seconds = Math.max(heard, source.about?.().seconds ?? 0);
  if (!source.options.live) return { seconds, window: seconds };
  const window = innerWidth < 680 ? 15 : 30;
  return { seconds: Math.max(window, seconds + 0.02 * window), window };
}

/** @param {File | undefined} file */
const openFile = (file) => file && askAndStart((at) => sources.file(at, file));

viewer.onEdit = refresh;
viewer.onDownload = ({ result, sound }) => {
  if (shown?.phase === "ended") saved = { result: saved.result || result, sound: saved.sound || sound };
};
$("main").onclick = ({ detail }) => {
  if (detail > 1) return; // the second click of two would undo the first
  const session = busySession();
  if (session) session.stop();
  else askAndStart(sources.microphone);
};
$("demo").onclick = () => askAndStart(sources.demo);
$("again").onclick = labelAgain;
$("choose").onclick = () => chooser.click();
$("access").onsubmit = (event) => {
  event.preventDefault();
  retry();
};
chooser.onchange = () => {
  openFile(chooser.files?.[0]);
  chooser.value = ""; // so that the same file can be chosen again
};
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", !busySession());
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  openFile(event.dataTransfer?.files[0]);
});
addEventListener("beforeunload", (event) => isAtStake() && event.preventDefault());
render();
