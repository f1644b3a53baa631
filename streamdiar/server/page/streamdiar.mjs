// A client for `streamdiar serve`, for browsers and Node. It has no dependencies, and resumes by itself.
//
//   const stream = new Stream("ws://localhost:7007", { sample_rate: 48000, onUpdate: (u) => console.log(u.final) });
//   await stream.send(int16Samples);
//   const summary = await stream.finish();

const PATH = "/v1/stream";
const SAMPLE_BYTES = { s16le: 2, s32le: 4, f32le: 4, mulaw: 1, alaw: 1 };
const KEPT_SECONDS = 120; // with this much audio since the last checkpoint, `send` waits
const FRAME_BYTES = 1 << 16;
const KEEP_ALIVE_MS = 5000;
const SILENT_KEEP_ALIVES = 4; // unanswered, before the connection counts as lost
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;

/** `code` is one of the protocol's, or "unreachable" or "closed". */
export class StreamError extends Error {
  constructor(code, message) {
    super(message);
    this.name = "StreamError";
    this.code = code;
  }
}

export class Stream {
  #url; #token; #patience; #onUpdate; #onState; #mostKept; #resolve; #reject;
  #socket = null;
  #checkpoint = null;
  #kept = []; // frames of audio since the checkpoint
  #keptFrom = 0;
  #keptUntil = 0;
  #sequence = -1; // of the last update given out
  #waiting = []; // calls of `send` that wait for room
  #ended = false;
  #wasConnected = false;
  #lostAt = null;
  #retryMs = FIRST_RETRY_MS;
  #timer;

  /** "connecting", "connected", "reconnecting" or "closed". */
  state = "connecting";
  /** Resolves to the summary, or rejects with a StreamError. */
  done;

  /** `options` are those of the protocol's query string. `patience` is for how many seconds it tries to resume. */
  constructor(url, { token, patience = 60, onUpdate = () => {}, onState = () => {}, ...options } = {}) {
    if (!/^(ws|http)s?:\/\/./i.test(url)) throw new StreamError("bad_option", "the address must be ws://HOST:PORT");
    this.#url = new URL(url);
    this.#url.protocol = this.#url.protocol.replace("http", "ws");
    this.#url.pathname = this.#url.pathname.replace(/(\/v1\/stream)?\/?$/, PATH);
    this.#url.search = new URLSearchParams(Object.entries(options).filter(([, value]) => value != null));
    const { sample_rate = 16000, channels = 1, encoding = "s16le", checkpoint_every } = options;
    if (Number(checkpoint_every ?? 1) === 0) throw new StreamError("bad_option", "this client needs checkpoints");
    this.#mostKept = KEPT_SECONDS * sample_rate * channels * SAMPLE_BYTES[encoding];
    [this.#token, this.#patience, this.#onUpdate, this.#onState] = [token, patience, onUpdate, onState];
    this.done = new Promise((resolve, reject) => ([this.#resolve, this.#reject] = [resolve, reject]));
    this.done.catch(() => {}); // `send` and `finish` report it too, so nobody has to listen here
    this.#connect();
  }

  /** Add audio: an ArrayBuffer, or a view of one. Await it, and a recording goes no faster than it is labelled. */
  async send(audio) {
    if (this.#ended) throw new StreamError("closed", "this stream has finished");
    if (this.state === "closed") return this.done;
    const isView = ArrayBuffer.isView(audio);
    const bytes = isView ? new Uint8Array(audio.buffer, audio.byteOffset, audio.byteLength) : new Uint8Array(audio);
    for (let start = 0; start < bytes.length; start += FRAME_BYTES) {
      const frame = bytes.slice(start, start + FRAME_BYTES); // a copy, for the caller may reuse its buffer
      this.#kept.push(frame);
      this.#keptUntil += frame.length;
      this.#transmit(frame);
    }
    while (this.#keptUntil - this.#keptFrom >= this.#mostKept) {
      if (this.state === "closed") return this.done;
      await new Promise((resolve) => this.#waiting.push(resolve));
    }
  }

  /** Say that the audio has ended. Resolves to the summary, after the last update. */
  finish() {
    if (!this.#ended) this.#transmit('{"type":"end"}');
    this.#ended = true;
    return this.done;
  }

  /** Give up, without the last labels. */
  close() {
    this.#stop(this.#reject, new StreamError("closed", "the stream was closed"));
  }

  #transmit(data) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(data);
  }

  #connect() {
    const url = new URL(this.#url);
    if (this.#checkpoint) url.searchParams.set("resume", "true");
    const protocols = this.#token ? ["streamdiar", `token.${base64url(this.#token)}`] : [];
    const socket = (this.#socket = new WebSocket(url, protocols));
    let unanswered = 0;
    this.#timer = setInterval(() => {
      if (++unanswered > SILENT_KEEP_ALIVES) this.#lose();
      else this.#transmit('{"type":"keep_alive"}');
    }, KEEP_ALIVE_MS);
    socket.onopen = () => {
      if (this.#checkpoint) socket.send(this.#checkpoint);
      for (const frame of this.#kept) socket.send(frame);
      if (this.#ended) socket.send('{"type":"end"}');
    };
    socket.onmessage = ({ data }) => {
      unanswered = 0;
      this.#take(data);
    };
    socket.onclose = socket.onerror = ({ code }) =>
      this.#lose(code === 1009 ? { code: "too_large", message: "the checkpoint is too large", retry: false } : null);
  }

  #take(text) {
    const message = JSON.parse(text);
    if (message.type === "error") this.#lose(message);
    else if (message.type === "summary") this.#stop(this.#resolve, message);
    else if (message.type === "keep_alive") this.#lostAt = null;
    else if (message.type === "ready") {
      this.#wasConnected = true;
      this.#become("connected");
    } else if (message.type === "checkpoint") {
      this.#checkpoint = text;
      this.#forgetBefore(message.offset);
    } else if (message.type === "update" && message.sequence > this.#sequence) {
      [this.#sequence, this.#lostAt] = [message.sequence, null];
      this.#onUpdate(message);
    }
  }

  #forgetBefore(offset) {
    while (this.#keptFrom < offset) {
      const count = Math.min(this.#kept[0].length, offset - this.#keptFrom);
      if (count === this.#kept[0].length) this.#kept.shift();
      else this.#kept[0] = this.#kept[0].subarray(count);
      this.#keptFrom += count;
    }
    for (const wake of this.#waiting.splice(0)) wake();
  }

  async #lose(error) {
    this.#hangUp();
    if (!this.#wasConnected) error ??= await this.#whyRefused();
    this.#retryMs = this.#lostAt === null ? FIRST_RETRY_MS : Math.min(2 * this.#retryMs, LONGEST_RETRY_MS);
    this.#lostAt ??= performance.now();
    if (error && !(error.retry && this.#wasConnected)) {
      this.#stop(this.#reject, new StreamError(error.code, error.message));
    } else if (!this.#wasConnected || performance.now() - this.#lostAt >= 1000 * this.#patience) {
      this.#stop(this.#reject, new StreamError("unreachable", `cannot reach the server at ${this.#url.host}`));
    } else {
      // At random, so that a server's clients return apart.
      this.#timer = setTimeout(() => this.#connect(), (this.#retryMs * (1 + Math.random())) / 2);
      this.#become("reconnecting");
    }
  }

  /** A WebSocket hides why its handshake failed. The same address gives the reason to a plain request. */
  async #whyRefused() {
    try {
      const headers = this.#token ? { Authorization: `Bearer ${this.#token}` } : {};
      const signal = AbortSignal.timeout(KEEP_ALIVE_MS);
      const refusal = await (await fetch(this.#url.href.replace(/^ws/, "http"), { headers, signal })).json();
      return refusal.type === "error" ? refusal : null;
    } catch {
      return null;
    }
  }

  #hangUp() {
    clearInterval(this.#timer);
    const socket = this.#socket;
    this.#socket = null;
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onclose = socket.onerror = null;
    socket.close();
  }

  #stop(settle, outcome) {
    this.#hangUp();
    settle(outcome);
    this.#become("closed");
    for (const wake of this.#waiting.splice(0)) wake();
  }

  #become(state) {
    if (this.state === state) return;
    this.state = state;
    this.#onState(state);
  }
}

function base64url(text) {
  const bytes = String.fromCharCode(...new TextEncoder().encode(text));
  return btoa(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
