// A client for `streamdiar serve`, for browsers and Node. It has no dependencies, and resumes by itself.
//
//   const stream = new Stream("ws://localhost:7007", { sample_rate: 48000, onUpdate: (u) => console.log(u.final) });
//   await stream.send(int16Samples);
//   const summary = await stream.finish();

const PATH = "/v1/stream";
const SAMPLE_BYTES = { s16le: 2, s32le: 4, f32le: 4, mulaw: 1, alaw: 1 };
const KEPT_SECONDS = 120; // with this much audio since the last checkpoint, `send` waits
const FRAME_BYTES = 1 << 16;
const MESSAGE_BYTES = 8 << 20;
const KEEP_ALIVE_MS = 5000;
const SILENT_KEEP_ALIVES = 4; // unanswered, before the connection counts as lost
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;

/** `code` is one of the protocol's, or "refused", "unreachable" or "closed". */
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
  #calls = []; // those since the checkpoint, each with its number and its place in the audio
  #callCount = 0;
  #sequence = -1; // of the last update given out
  #waiting = []; // calls of `send` that wait for room
  #ended = false;
  #wasConnected = false;
  #lostAt = null;
  #retryMs = FIRST_RETRY_MS;
  #timer;

  /** "connecting", "connected", "reconnecting" or "closed". */
  state = "connecting";
  /** The server's speaker model, once it has answered. */
  model = null;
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
    const bytes = asBytes(audio);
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

  // These four take effect after the audio sent so far. Each resolves to the update that answers it, which `onUpdate`
  // gets too. If one is refused, it rejects and the stream goes on.

  /** Give a label a name. */
  rename(label, name) {
    return this.#call({ type: "rename", label, name });
  }

  /** Add a voice to this stream. `audio` is mono, in the stream's rate and encoding unless the options say otherwise. */
  enroll(name, audio, { sample_rate, channels, encoding } = {}) {
    return this.#call({ type: "enroll", name, audio: asBytes(audio).toBase64(), sample_rate, channels, encoding });
  }

  /** Move the clock over audio that never came. */
  skip(seconds) {
    return this.#call({ type: "skip", seconds });
  }

  /** Make all that was sent final. */
  flush() {
    return this.#call({ type: "flush" });
  }

  async #call(message) {
    if (this.#ended || this.state === "closed") throw new StreamError("closed", "this stream has finished");
    const text = JSON.stringify(message);
    if (text.length > MESSAGE_BYTES) throw new StreamError("refused", "a message may hold 8 MiB: send a shorter clip");
    const call = { text, number: ++this.#callCount, offset: this.#keptUntil, ...Promise.withResolvers() };
    this.#calls.push(call);
    this.#transmit(text);
    return call.promise;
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
    const socket = (this.#socket = new WebSocket(url, subprotocols(this.#token)));
    let unanswered = 0;
    this.#timer = setInterval(() => {
      if (++unanswered > SILENT_KEEP_ALIVES) this.#lose();
      else this.#transmit('{"type":"keep_alive"}');
    }, KEEP_ALIVE_MS);
    socket.onopen = () => {
      if (this.#checkpoint) socket.send(this.#checkpoint);
      const calls = [...this.#calls];
      let offset = this.#keptFrom;
      for (const frame of this.#kept) {
        while (calls[0]?.offset <= offset) socket.send(calls.shift().text);
        socket.send(frame);
        offset += frame.length;
      }
      for (const { text } of calls) socket.send(text);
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
    const call = message.call && this.#calls.find(({ number }) => number === message.call);
    if (message.type === "refused") call?.reject(new StreamError("refused", message.message));
    else call?.resolve(message);
    if (message.type === "error") this.#lose(message);
    else if (message.type === "summary") this.#stop(this.#resolve, message);
    else if (message.type === "keep_alive") this.#lostAt = null;
    else if (message.type === "ready") {
      this.#wasConnected = true;
      this.model = message.model;
      this.#become("connected");
    } else if (message.type === "checkpoint") {
      this.#checkpoint = text;
      this.#calls = this.#calls.filter(({ number }) => number > (message.calls ?? 0));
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
    for (const call of this.#calls.splice(0)) call.reject(outcome); // nothing, to those that were answered
    this.#become("closed");
    for (const wake of this.#waiting.splice(0)) wake();
  }

  #become(state) {
    if (this.state === state) return;
    this.state = state;
    this.#onState(state);
  }
}

/** What a WebSocket offers in place of an Authorization header. */
export function subprotocols(token) {
  return token ? ["streamdiar", `token.${base64url(token)}`] : [];
}

function asBytes(audio) {
  const isView = ArrayBuffer.isView(audio);
  return isView ? new Uint8Array(audio.buffer, audio.byteOffset, audio.byteLength) : new Uint8Array(audio);
}

function base64url(text) {
  const bytes = String.fromCharCode(...new TextEncoder().encode(text));
  return btoa(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
