// Joins a source, the server and the conversation to the page. Names reach it only as text, never as markup.

import { clock, Conversation, usualName } from "./conversation.mjs";
import * as sources from "./sources.mjs";
import { Stream } from "./streamdiar.mjs";
import { drawLane, drawWave } from "./timeline.mjs";

const LATENCY = 1;
const STATES = { connecting: "Connecting…", connected: "Connected", reconnecting: "Reconnecting…" };
const EXPLANATIONS = {
  unauthorized: "This server needs its access token. Enter it below, and start again.",
  busy: "The server is busy. Try again in a moment.",
  unreachable: "The server cannot be reached. Any labels so far are kept, and can be downloaded.",
};
const DOWNLOADS = { rttm: "toRttm", csv: "toCsv", json: "toJson" };

const $ = (id) => document.getElementById(id);
const rows = new Map(); // a speaker's row
let conversation = new Conversation();
let phase = "idle"; // then opening, running, finishing, and done or failed
let source, stream;
let unsaved; // a conversation from the microphone, while it has final labels that no download holds
let frameRequested = false;

async function start(open) {
  if (isBusy()) return;
  const [before, earlier] = [phase, conversation];
  $("problem").textContent = "";
  enter("opening");
  try {
    source = await open();
  } catch (error) {
    $("problem").textContent = error.message;
    return enter(before);
  }
  conversation = new Conversation(source.name);
  try {
    stream = new Stream(new URL(".", location), {
      ...source.options,
      latency: isLive() ? LATENCY : null,
      token: $("token").value.trim(),
      onState: refresh,
      onUpdate(update) {
        conversation.add(update);
        if (open === sources.microphone && update.final.length) unsaved = conversation;
        refresh();
      },
    });
    enter("running");
    const sending = source.run(async (samples) => {
      conversation.hear(samples, source.options);
      refresh();
      await stream.send(samples);
    });
    await Promise.race([sending, stream.done]);
    enter("finishing");
    await stream.finish();
    enter("done");
  } catch (error) {
    if (error.code !== "closed") $("problem").textContent = EXPLANATIONS[error.code] ?? `Stopped: ${error.message}.`;
    if (!conversation.finalUntil) conversation = earlier; // a start that fails must not cost the last result
    conversation.pending = [];
    enter("failed");
    if (error.code === "unauthorized") {
      $("access").hidden = false;
      $("token").focus();
    }
  } finally {
    source.stop();
  }
}

const isBusy = () => ["opening", "running", "finishing"].includes(phase);
const isLive = () => source.options.live !== false;

function enter(next) {
  phase = document.body.dataset.phase = next;
  $("main-label").textContent = { running: "Stop", finishing: "Cancel" }[phase] ?? "Start listening";
  $("choose").disabled = $("demo").disabled = isBusy();
  render();
}

function refresh() {
  if (frameRequested) return;
  frameRequested = true;
  requestAnimationFrame(() => {
    frameRequested = false;
    render();
  });
}

function render() {
  const streaming = phase === "running" || phase === "finishing";
  const speakers = [...conversation.speakers.values()];
  const speaking = streaming && isLive() ? conversation.speaking(LATENCY + 0.5) : [];
  $("state").dataset.state = streaming ? stream.state : phase;
  setText($("state"), (streaming && STATES[stream.state]) || { done: "Finished", failed: "Stopped" }[phase] || "Ready");
  $("fallback").hidden = !(streaming && conversation.fallback);
  $("empty").hidden = speakers.length > 0;
  setText($("empty"), phase === "done" ? "No speech was found." : "Each voice gets a lane here when it is heard.");
  setText($("clock"), clock(streaming && !isLive() ? conversation.finalUntil : conversation.heard));
  const [caption, headline] = describe(streaming, speakers, speaking);
  setText($("caption"), caption);
  setText($("now"), headline);
  $("stage").dataset.colour = speaking[0]?.colour ?? "";
  const level = streaming && isLive() ? (conversation.levels.at(-1) ?? 0) : 0;
  $("stage").style.setProperty("--level", Math.min(1, 6 * level));
  const total = speakers.reduce((sum, speaker) => sum + speaker.seconds, 0);
  for (const button of $("downloads").querySelectorAll("button")) button.disabled = !total;

  const span = visibleSpan(streaming);
  drawWave($("wave"), conversation, span);
  for (const [speaker, row] of rows) {
    if (speakers.includes(speaker)) continue;
    row.remove();
    rows.delete(speaker);
  }
  for (const speaker of speakers) {
    const row = rows.get(speaker) ?? addRow(speaker);
    const input = row.querySelector("input");
    if (document.activeElement !== input) input.value = speaker.name;
    row.classList.toggle("speaking", speaking.includes(speaker));
    setText(row.querySelector(".time"), clock(speaker.seconds));
    setText(row.querySelector(".share"), `${Math.round((100 * speaker.seconds) / (total || 1))}%`);
    drawLane(row.querySelector("canvas"), conversation, speaker, span);
  }
}

function describe(streaming, speakers, speaking) {
  if (phase === "opening") return ["One moment", "Getting the audio…"];
  if (streaming && stream.state === "reconnecting") return ["Your audio is being kept", "Reconnecting…"];
  if (streaming && !isLive()) {
    return [`Labelling ${conversation.name}`, `${Math.floor((100 * conversation.finalUntil) / source.seconds)}%`];
  }
  if (streaming) return ["Speaking now", speaking.map((speaker) => speaker.name).join(" and ") || "Nobody"];
  if (!conversation.finalUntil) return ["Press the button and talk, or drop a recording here", "Who is speaking?"];
  return [conversation.name, `${speakers.length} ${speakers.length === 1 ? "speaker" : "speakers"}`];
}

/** Live, the last stretch scrolls by. Otherwise the whole recording is in view. */
function visibleSpan(streaming) {
  const width = $("wave").clientWidth < 500 ? 15 : 30;
  if (streaming && !isLive()) return { start: 0, end: source.seconds };
  if (!streaming) return { start: 0, end: conversation.heard || width };
  const end = Math.max(width, conversation.heard + 0.02 * width);
  return { start: end - width, end };
}

function addRow(speaker) {
  const row = $("row").content.firstElementChild.cloneNode(true);
  const input = row.querySelector("input");
  row.dataset.colour = speaker.colour;
  input.setAttribute("aria-label", `Name of ${usualName(speaker.label)}`);
  input.oninput = () => {
    speaker.name = input.value.trim() || usualName(speaker.label);
    refresh();
  };
  input.onfocus = () => input.select();
  input.onblur = refresh;
  input.addEventListener("keydown", ({ key }) => key === "Enter" && input.select());
  rows.set(speaker, $("speakers").appendChild(row));
  return row;
}

/** A screen reader would announce even a change to the same text. */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function download(format) {
  const href = URL.createObjectURL(new Blob([conversation[DOWNLOADS[format]]()], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: `${conversation.name}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  unsaved = null;
}

$("main").onclick = () => {
  if (phase === "running") source.stop();
  else if (phase === "finishing") stream.close();
  else start(sources.microphone);
};
$("demo").onclick = () => start(sources.demo);
$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  const [file] = $("file").files;
  $("file").value = ""; // so that the same file can be chosen again
  if (file) start(() => sources.file(file));
};
for (const button of $("downloads").querySelectorAll("button")) button.onclick = () => download(button.value);

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", !isBusy());
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const [file] = event.dataTransfer.files;
  if (file) start(() => sources.file(file));
});
addEventListener("beforeunload", (event) => {
  if (conversation === unsaved || (phase === "running" && source.name === "microphone")) event.preventDefault();
});
addEventListener("resize", refresh);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
enter("idle");
