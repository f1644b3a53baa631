// @ts-check
// What a mouse, a wheel and fingers do on the timeline's canvases.

/** @import { Viewport } from "./viewport.mjs" */

const DRAG_PIXELS = 5;
const WHEEL_PIXELS_TO_DOUBLE = 150;
const WHEEL_LINE_PIXELS = 16;

/**
 * A click taps. A drag scrubs on the waveform and scrolls on a lane. A pinch zooms, as does Ctrl with the wheel.
 * @param {HTMLElement} root @param {Viewport} viewport
 * @param {{ tap(time: number, canvas: HTMLCanvasElement): void, scrub(time: number): void, moved(): void }} handlers
 */
export function listenForGestures(root, viewport, { tap, scrub, moved }) {
  /** The latest x of each pointer that is down. @type {Map<number, number>} */
  const pointers = new Map();
  let isDrag = false;

  /** @template {MouseEvent} E @param {(event: E, canvas: HTMLCanvasElement, time: number, pixel: number) => void} handle */
  const onCanvas = (handle) => (/** @type {E} */ event) => {
    if (!(event.target instanceof HTMLCanvasElement)) return;
    const { left, width } = event.target.getBoundingClientRect();
    const pixel = viewport.length / width;
    handle(event, event.target, viewport.start + (event.clientX - left) * pixel, pixel);
  };

  root.onpointerdown = onCanvas((event, canvas) => {
    if (event.button) return;
    isDrag = pointers.size > 0;
    pointers.set(event.pointerId, event.clientX);
    canvas.setPointerCapture(event.pointerId);
  });
  root.onpointermove = onCanvas(({ pointerId, clientX }, canvas, time, pixel) => {
    const before = pointers.get(pointerId);
    if (before === undefined || !(isDrag ||= Math.abs(clientX - before) > DRAG_PIXELS)) return;
    pointers.set(pointerId, clientX);
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    if (other !== undefined) {
      const spread = (/** @type {number} */ x) => Math.max(Math.abs(x - other), 10 * DRAG_PIXELS);
      viewport.zoom(spread(clientX) / spread(before), time + (other - clientX) * pixel);
    } else if (canvas.matches(".wave")) scrub(time);
    else viewport.scroll((before - clientX) * pixel);
    moved();
  });
  root.onpointerup = root.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
  root.onclick = onCanvas((_, canvas, time) => isDrag || tap(time, canvas));

  const turnWheel = onCanvas((/** @type {WheelEvent} */ event, _, time, pixel) => {
    const [across, down] = [event.deltaX, event.deltaY].map(
      (delta) => delta * (event.deltaMode ? WHEEL_LINE_PIXELS : 1),
    );
    if (event.ctrlKey || event.metaKey) viewport.zoom(2 ** (-down / WHEEL_PIXELS_TO_DOUBLE), time);
    else if (event.shiftKey || Math.abs(across) > Math.abs(down)) viewport.scroll((across || down) * pixel);
    else return;
    event.preventDefault();
    moved();
  });
  root.addEventListener("wheel", turnWheel, { passive: false });
}
