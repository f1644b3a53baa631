"use strict";
const $ = (id) => document.getElementById(id);
const [audio, lanes, view] = ["audio", "lanes", "view"].map($);
const duration = Number($("player").dataset.duration) || 1;
const phrases = [...document.querySelectorAll("[data-until]")];
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];
const TICK_PIXELS = 70;
const LEAST_VISIBLE_SECONDS = 10;
const KEY_SECONDS = { ArrowLeft: -5, ArrowRight: 5, PageUp: -60, PageDown: 60, Home: -Infinity, End: Infinity };
let zoom = 1;
let heard;

function clock(seconds) {
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(seconds % 60)}`;
}

function layOut() {
  lanes.style.width = `${100 * zoom}%`;
  const least = (duration * TICK_PIXELS) / Math.max(lanes.offsetWidth, TICK_PIXELS);
  const spacing = TICK_SECONDS.find((seconds) => seconds >= least) ?? least;
  $("axis").replaceChildren();
  for (let time = 0; time === 0 || time < duration - least * 0.7; time += spacing) {
    const tick = $("axis").appendChild(document.createElement("span"));
    tick.textContent = clock(time);
    tick.style.left = `${(100 * time) / duration}%`;
  }
  $("zoom-out").disabled = zoom === 1;
  $("zoom-in").disabled = duration / zoom < 2 * LEAST_VISIBLE_SECONDS;
  $("player").classList.toggle("pinned", Boolean(audio.src) && $("player").offsetHeight < innerHeight * 0.35);
}

function zoomBy(factor) {
  const playhead = $("playhead").offsetLeft - view.scrollLeft;
  const anchor = playhead >= 0 && playhead <= view.clientWidth ? playhead : view.clientWidth / 2;
  const scrolled = view.scrollLeft;
  zoom *= factor;
  layOut();
  view.scrollLeft = (scrolled + anchor) * factor - anchor;
}

function showPosition() {
  const now = audio.currentTime;
  const wasVisible = isVisible($("playhead").offsetLeft);
  $("now").textContent = clock(now);
  $("playhead").style.left = `${(100 * now) / duration}%`;
  lanes.ariaValueNow = Math.round(now);
  lanes.ariaValueText = clock(now);
  // Follow the playhead, unless the reader has scrolled away from it.
  const left = $("playhead").offsetLeft;
  if ((wasVisible || audio.seeking) && !isVisible(left)) view.scrollLeft = left - view.clientWidth / 10;
  heard?.classList.remove("heard");
  heard = phrases.findLast(({ dataset }) => dataset.at <= now && now < dataset.until);
  heard?.classList.add("heard");
}

function isVisible(left) {
  return left >= view.scrollLeft && left <= view.scrollLeft + view.clientWidth;
}

function seek(seconds) {
  audio.currentTime = Math.min(Math.max(seconds, 0), duration);
  showPosition();
}

function playFrom(seconds) {
  seek(seconds);
  audio.play();
}

function toggle() {
  if (audio.paused) audio.play();
  else audio.pause();
}

function addSound(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  audio.src = URL.createObjectURL(new Blob([bytes], { type: "audio/mpeg" }));
  document.body.classList.add("audible");
  $("play").hidden = $("now").hidden = false;
  $("play").onclick = toggle;
  audio.onplay = audio.onpause = () => ($("play").textContent = audio.paused ? "Play" : "Pause");
  audio.ontimeupdate = showPosition;
  lanes.onclick = ({ clientX }) => {
    const { left, width } = lanes.getBoundingClientRect();
    playFrom((duration * (clientX - left)) / width);
  };
  lanes.onkeydown = (event) => {
    if (event.key === " ") toggle();
    else if (event.key in KEY_SECONDS) seek(audio.currentTime + KEY_SECONDS[event.key]);
    else return;
    event.preventDefault();
  };
  document.onclick = ({ target }) => {
    const isSelecting = target.tagName !== "BUTTON" && !getSelection().isCollapsed;
    if (target.dataset.at && !isSelecting) playFrom(Number(target.dataset.at));
  };
}

if ($("sound").textContent) addSound($("sound").textContent);
$("sound").remove();
$("zoom-in").onclick = () => zoomBy(2);
$("zoom-out").onclick = () => zoomBy(0.5);
addEventListener("resize", layOut);
layOut();
